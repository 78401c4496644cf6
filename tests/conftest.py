import os
import tempfile

import pytest
from harness import Site


@pytest.fixture
def site():
    os.umask(0o022)
    place = Site(os.path.realpath(tempfile.mkdtemp(prefix="pf-")))
    yield place
    place.close()
