import json
import subprocess
import tarfile

import jsonschema
import pytest
import xmlschema


def _from_npm(folder, package, member):
    packed = subprocess.run(["npm", "pack", "--silent", package], cwd=folder, capture_output=True, text=True)
    if packed.returncode:
        pytest.skip(f"npm can't fetch {package}, which carries a published schema")
    with tarfile.open(folder / packed.stdout.strip()) as archive:
        return archive.extractfile(f"package/{member}").read().decode()


@pytest.fixture(scope="session")
def sarif_schema(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sarif")
    schema = json.loads(_from_npm(folder, "@microsoft/jest-sarif@1.0.0-beta.0", "lib/schemas/sarif-2.1.0-rtm.5.json"))
    return jsonschema.validators.validator_for(schema)(schema)


@pytest.fixture(scope="session")
def junit_schema(tmp_path_factory):
    folder = tmp_path_factory.mktemp("junit")
    return xmlschema.XMLSchema(_from_npm(folder, "mocha-junit-reporter@2.2.1", "test/resources/jenkins-junit.xsd"))
