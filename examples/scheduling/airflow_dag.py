"""For Airflow 3.

The worker's environment holds AUDITOR_DB, MODEL_RISK_ALERT_URL and the AUDITOR_SUPPRESSION_KEY
that erase and purge use.
"""

from datetime import UTC, datetime, timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

with DAG(
    "audit_credit",
    schedule="15 2 * * *",
    start_date=datetime(2025, 1, 1, tzinfo=UTC),
    catchup=False,  # One call takes every row that is waiting.
    max_active_runs=1,
):
    BashOperator(
        task_id="audit",
        # Status 3 is a finished audit with a finding, which a retry would not change.
        bash_command="auditor run --config /etc/auditor/nightly.toml || [ $? -eq 3 ]",
        retries=3,
        retry_delay=timedelta(minutes=10),
    )
