import ssl

import pytest
import trustme

from tests.support.sites import Site


@pytest.fixture
def site():
    with Site() as server:
        yield server


@pytest.fixture
def other_site():
    with Site() as server:
        yield server


@pytest.fixture(scope="session")
def authority():
    return trustme.CA()


@pytest.fixture
def tls_site(authority):
    """Its certificate is for docs.example alone."""
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("docs.example").configure_cert(tls)
    with Site(tls) as server:
        yield server


@pytest.fixture
def trusting_tls(authority):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.configure_trust(tls)
    return tls


def pytest_generate_tests(metafunc):
    if "refused_host" in metafunc.fixturenames:
        lines = (metafunc.definition.path.parent / "refused_hosts.txt").read_text(encoding="utf-8").splitlines()
        metafunc.parametrize("refused_host", [line for line in lines if line and not line.startswith("#")])
