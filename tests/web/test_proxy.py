"""The viewer behind nginx with TLS, on loopback, set up as the manual says."""

import re
import shutil
import socket
import ssl
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tests.web.conftest import serving

TOKEN = "a-token-of-some-length"
MANUAL = (Path(__file__).parents[2] / "docs" / "viewer.md").read_text()
SETTINGS = """
daemon off; master_process off; pid pid; events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port} ssl; ssl_certificate certificate; ssl_certificate_key key;
        {location}
    }}
}}
"""
CERTIFY = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key "
    "-out certificate -subj /CN=viewer -addext subjectAltName=IP:127.0.0.1"
)


@contextmanager
def proxying(url, folder):
    if not (nginx := shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")):
        pytest.fail("The tests need `apt-get install nginx-light`.", pytrace=False)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    location = re.search(r"```nginx\n(.*?)```", MANUAL, re.S)[1]
    location = location.replace("http://127.0.0.1:8000", url.rstrip("/"))
    assert url.rstrip("/") in location
    (folder / "nginx.conf").write_text(SETTINGS.format(port=port, location=location))
    subprocess.run(CERTIFY.split(), cwd=folder, check=True, capture_output=True)
    with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            while not (folder / "pid").exists():  # It is written once the port is open.
                assert process.poll() is None
                time.sleep(0.02)
            yield f"https://127.0.0.1:{port}/"
        finally:
            process.terminate()


def test_a_reviewer_stays_on_tls_and_nobody_gets_in_without_the_token(story, visit, tmp_path):
    options = ("--allow-host", "audits.test")
    with (
        serving(story, tmp_path / "log", *options, token=TOKEN) as served,
        proxying(served.url, tmp_path) as url,
    ):
        trust = ssl.create_default_context(cafile=tmp_path / "certificate")
        with httpx.Client(base_url=url, verify=trust, trust_env=False, timeout=60) as http:
            assert http.get("/").status_code == 401
            http.headers["Authorization"] = f"Bearer {TOKEN}"
            assert len(http.get("/search.csv?question=scores").text.splitlines()) == 1 + 138
            assert http.get("/", headers={"Host": "audits.test"}).status_code == 200
            assert http.get("/", headers={"Host": "other.test"}).status_code == 400

        visit(url.replace("//", f"//me:{TOKEN}@"))  # The browser remembers the password.
        site = visit(url).follow("Search").submit(record="a1-0002")
        assert site.text("h1") == "A1-0002"
        assert site.follow("Read the report").browser.current_url.startswith(url + "runs/")
        assert not any("://" in each for each in site.addresses("a"))
