import re

import httpx

from tests.demo import ran_demo
from tests.web.conftest import serving


def test_every_record_that_a_model_report_names_is_a_link(tmp_path_factory, tmp_path):
    with (
        serving(str(ran_demo(tmp_path_factory.getbasetemp()).db), tmp_path / "log") as served,
        httpx.Client(base_url=served.url, trust_env=False, timeout=60) as client,
    ):
        page = client.get("runs/2/report").text
        address, record = re.search(r'<a href="([^"]+)">(A\d{4})</a>', page).groups()
        followed = client.get(httpx.URL(served.url).join(address.replace("&amp;", "&")))
    assert followed.status_code == 200 and record in followed.text
    assert not re.search(r"\bA\d{4}\b", re.sub(r"<a .*?</a>", "", page))
