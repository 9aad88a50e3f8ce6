"""Who may see what. Airflow leaves a plugin's routes open, so every route goes through this."""

from typing import Annotated

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity, DagDetails
from airflow.api_fastapi.core_api.security import GetUserDep
from airflow.models import DagModel
from fastapi import Depends, HTTPException


class _Viewer:
    def __init__(self, user: GetUserDep) -> None:
        self._user = user
        self._verdicts: dict[str | None, bool] = {}

    def may_see(self, dag_id: str | None) -> bool:
        """A DAG's data is for those who may read its runs and results. Data of no DAG needs that for all DAGs."""
        if dag_id not in self._verdicts:
            details = DagDetails(id=dag_id, team_name=DagModel.get_team_name(dag_id)) if dag_id else None
            self._verdicts[dag_id] = all(
                get_auth_manager().is_authorized_dag(
                    method="GET", access_entity=entity, details=details, user=self._user
                )
                for entity in (None, DagAccessEntity.TASK_INSTANCE, DagAccessEntity.XCOM)
            )
        return self._verdicts[dag_id]

    def require(self, dag_id: str | None) -> None:
        if not self.may_see(dag_id):
            raise HTTPException(403, "You have no permission to read the DAG that keeps this data.")


Viewer = Annotated[_Viewer, Depends(_Viewer)]
