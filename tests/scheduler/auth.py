"""Airflow's simple login, with one user who may read a single DAG, as other auth managers allow."""

from airflow.api_fastapi.auth.managers.simple.simple_auth_manager import SimpleAuthManager


class AuthManager(SimpleAuthManager):
    def is_authorized_dag(self, *, user, details=None, **request):
        if user.username == "seller" and not (details and details.id == "ebay_hook"):
            return False
        return super().is_authorized_dag(user=user, details=details, **request)
