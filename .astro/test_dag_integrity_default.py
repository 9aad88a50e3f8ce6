"""What `astro dev parse` and `astro deploy` run. The copy that Astro CLI 1.45 scaffolds crashes on Airflow 3.3+."""

from pathlib import Path

from airflow.dag_processing.dagbag import DagBag


def test_every_dag_file_loads():
    bag = DagBag(dag_folder=Path(__file__).resolve().parents[1] / "dags")
    assert not bag.import_errors
    assert bag.dags, "dags/ holds no DAG"
