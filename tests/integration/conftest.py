import os

import pytest

pytest.register_assert_rewrite("harness", "lab", "portal")

from database import Server  # noqa: E402
from harness import Cluster, Shell, new_folder  # noqa: E402
from lab import Lab  # noqa: E402
from portal import WEB_SETTINGS, Portal  # noqa: E402
from sites import Site, make_packages  # noqa: E402


def pytest_configure(config):
    if "CONTAINED_DIR" not in os.environ:
        raise pytest.UsageError("these tests start daemons; run them with tests/integration/run, which cleans up")
    config.addinivalue_line("markers", "root: needs the test users alice, bob and carol, or a private mount")


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and not (os.geteuid() == 0 and os.environ["PRIVATE_MOUNTS"] == "1"):
        pytest.skip("test users and mounts need root, and the right to make a mount namespace")


@pytest.fixture
def shell():
    """No cluster yet, and no folder for one."""
    folder = new_folder()
    return Shell(folder / "home", folder)


@pytest.fixture
def new_cluster():
    """Makes clusters that are yet to be booted."""
    made = []

    def make(user=None):
        folder = new_folder()
        made.append(Cluster(folder / "home", folder, user))
        return made[-1]

    yield make
    for cluster in made:
        cluster.shut_down()


@pytest.fixture
def cluster(new_cluster):
    return new_cluster().boot()


@pytest.fixture(scope="session")
def postgres():
    server = Server()
    yield server
    server.end()


@pytest.fixture
def database(postgres):
    """An empty one, on a server that all tests share."""
    return postgres.new_database()


@pytest.fixture
def lab():
    """Machines in namespaces of their own, none made yet."""
    made = Lab()
    yield made
    made.end()


@pytest.fixture(scope="session")
def portal():
    """One for all tests, on a cluster of its own, which is `portal.cluster`."""
    folder = new_folder()
    cluster = Cluster(folder / "home", folder).boot(WEB_SETTINGS)
    with Portal(cluster) as made:
        yield made
    cluster.shut_down()


@pytest.fixture(scope="session")
def packages():
    """A folder with both .deb files and the archive."""
    return make_packages()


@pytest.fixture
def site(packages):
    made = Site(packages)
    yield made
    made.lab.end()
