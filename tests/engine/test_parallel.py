import math

import numpy as np
from distributed import Client

from auditor.engine import parallel


def test_a_cluster_gets_quick_tasks_in_batches_and_answers_each_in_order():
    def doubled(_, number):
        return 2 * number, 1

    local = {"processes": False, "protocol": "inproc://", "dashboard_address": None}
    with Client(n_workers=1, set_as_default=False, **local) as client:
        submit, sent = client.submit, []
        client.submit = lambda *task, **options: sent.append(task) or submit(*task, **options)
        results = parallel._submitted(client, doubled, np.zeros(1), range(500), math.inf)
        assert list(results) == [(2 * number, 1) for number in range(500)]
    assert len(sent) < 50
