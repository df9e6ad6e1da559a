import pytest

from strata_client import Sidecar


class Recording(Sidecar):
    """The real sidecar, remembering the params of each sync that it was sent."""

    def __init__(self, **options):
        super().__init__(**options)
        self.syncs = []

    def call(self, method, params, listener=None):
        if method == "strata/sync":
            self.syncs.append(params)
        return super().call(method, params, listener)


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    with Recording(home=tmp_path_factory.mktemp("client-home")) as sidecar:
        yield sidecar
