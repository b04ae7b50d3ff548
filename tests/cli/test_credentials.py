import json
import os
import stat
from datetime import timedelta

import pytest
from cryptography import x509
from typer.testing import CliRunner

from pronc_cli.main import app
from pronc_control.settings import InvalidInputError
from pronc_server.access.grants import Access
from pronc_server.refusal import RefusedError


def run(command, folder, *arguments):
    words = ["credentials", command, str(folder), *arguments]
    return CliRunner().invoke(app, words, catch_exceptions=False).stdout


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def folder(tmp_path):
    run("create", tmp_path / "credentials")
    return tmp_path / "credentials"


def test_one_command_makes_a_certificate_for_the_hosts_and_working_tokens(tmp_path):
    made = json.loads(run("create", tmp_path, "--host=plant.lan", "--host=192.0.2.7", "--json"))
    certificate = x509.load_pem_x509_certificate((tmp_path / "cert.pem").read_bytes())
    names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert {"plant.lan", "192.0.2.7", "localhost"} <= {str(name.value) for name in names}
    for role, token in made["tokens"].items():
        assert Access(tmp_path / "tokens.json").authenticate(token).role == role
        assert token.encode() not in b"".join(contents(tmp_path).values())


def test_by_default_the_certificate_is_one_that_safari_accepts(tmp_path):
    said = run("create", tmp_path)
    certificate = x509.load_pem_x509_certificate((tmp_path / "cert.pem").read_bytes())
    assert certificate.not_valid_after_utc - certificate.not_valid_before_utc < timedelta(days=825)
    uses = certificate.extensions.get_extension_for_class(x509.ExtendedKeyUsage).value
    assert x509.ExtendedKeyUsageOID.SERVER_AUTH in uses
    assert f"expires on {certificate.not_valid_after_utc.date()}" in said


def test_only_the_owner_can_read_the_key_and_the_tokens(folder):
    run("add-token", folder, "later")
    for name in ("key.pem", "tokens.json"):
        assert stat.S_IMODE((folder / name).stat().st_mode) == 0o600


def test_a_token_is_read_only_unless_asked_and_can_be_listed_and_revoked(folder):
    token = run("add-token", folder, "line 2", "--session=oven", "--session=kiln").strip()
    grant = Access(folder / "tokens.json").authenticate(token)
    assert (grant.role, grant.sessions) == ("read", ("oven", "kiln"))
    assert "line 2   read     'oven', 'kiln'" in run("list", folder)
    run("revoke", folder, "line 2")
    with pytest.raises(RefusedError, match="revoked"):
        Access(folder / "tokens.json").authenticate(token)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_an_edit_by_root_leaves_the_file_to_the_servers_user(folder):
    os.chown(folder / "tokens.json", 10001, 10001)
    run("revoke", folder, "control")
    assert (folder / "tokens.json").stat().st_uid == 10001


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["create"], "cert.pem exists"),
        (["add-token", "read"], "name: there is a token named 'read' already"),
        (["add-token", "x", "--session", ""], r"sessions\[0\]: a name has 1 to"),
        (["revoke", "nobody"], r"name: 'nobody' is not one of \['control', 'read'\]"),
    ],
)
def test_a_refused_command_names_the_cause_and_changes_nothing(folder, words, cause):
    before = contents(folder)
    with pytest.raises(InvalidInputError, match=cause):
        run(words[0], folder, *words[1:])
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["create", "--host=plant:50051"], "host: .* give no port"), (["revoke", "x"], "has no tok")],
)
def test_a_refused_command_leaves_an_empty_folder_empty(tmp_path, words, cause):
    with pytest.raises(InvalidInputError, match=cause):
        run(words[0], tmp_path, *words[1:])
    assert contents(tmp_path) == {}


def test_two_commands_cannot_edit_the_tokens_at_once(folder):
    (folder / "tokens.json.lock").touch()
    with pytest.raises(InvalidInputError, match="another command is editing"):
        run("revoke", folder, "read")
