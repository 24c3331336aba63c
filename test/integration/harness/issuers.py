"""What vouches for a client: certificate authorities, a Kerberos KDC and an OAuth token endpoint."""

import base64
import json
import os
import socket
import ssl
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs

from .polling import eventually

REALM = "STREAM.TEST"


def free_ports(count: int) -> list[int]:
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [held.getsockname()[1] for held in sockets]
    for held in sockets:
        held.close()
    return ports


class Certificate:
    """A key and its certificate for the host `name`. Without an issuer it is a root."""

    def __init__(self, directory: Path, name: str, issuer: "Certificate | None" = None, signs: bool = False) -> None:
        self.path = directory / f"{name}.crt"
        self.key_path = directory / f"{name}.key"
        is_authority = signs or issuer is None
        command = "openssl req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        subprocess.run(
            [
                *command.split(),
                *("-subj", f"/CN={name}", "-keyout", self.key_path, "-out", self.path),
                *("-addext", f"basicConstraints=critical,CA:{str(is_authority).upper()}"),
                *("-addext", f"subjectAltName=DNS:{name}"),
                *(("-CA", issuer.path, "-CAkey", issuer.key_path) if issuer else ()),
            ],
            check=True,
            capture_output=True,
        )
        self.key_path.chmod(0o644)
        self.pem = self.path.read_text()
        self.key = self.key_path.read_text()

    def encrypted_key(self, password: str) -> str:
        command = ["openssl", "pkey", "-aes256", "-passout", f"pass:{password}"]
        return subprocess.check_output(command, input=self.key, text=True)


class Kdc:
    """MIT's KDC, which demands preauthentication and offers no FAST armour."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._log = directory / "kdc.log"
        (port,) = free_ports(1)
        self.config = f"""[libdefaults]
            default_realm = {REALM}
            dns_lookup_kdc = false
            dns_canonicalize_hostname = false
            qualify_shortname = ""
            rdns = false
            udp_preference_limit = 1
            \n[realms]
            {REALM} = {{
                kdc = 127.0.0.1:{port}
            }}
            \n[domain_realm]
            localhost = {REALM}
        """
        self.config_path = directory / "krb5.conf"
        self.config_path.write_text(self.config)
        (directory / "kdc.conf").write_text(f"""[realms]
            {REALM} = {{
                kdc_listen = 127.0.0.1:{port}
                kdc_tcp_listen = 127.0.0.1:{port}
                database_name = {directory}/principals
                key_stash_file = {directory}/stash
            }}
            \n[logging]
            default = FILE:{self._log}
        """)
        self._environment = {
            "PATH": f"{os.environ['PATH']}:/usr/sbin",
            "KRB5_CONFIG": str(self.config_path),
            "KRB5_KDC_PROFILE": str(directory / "kdc.conf"),
        }
        self._run("kdb5_util", "create", "-s", "-P", "master-password")
        self.process = subprocess.Popen(["krb5kdc", "-n"], env=self._environment, stderr=subprocess.DEVNULL)
        eventually(lambda: self._log.exists() and "commencing operation" in self._log.read_text())

    def _run(self, *command: str) -> None:
        subprocess.run(command, env=self._environment, check=True, capture_output=True)

    def principal(self, name: str, lifetime: str = "1h") -> Path:
        """Adds one, and returns its keytab."""
        self._run("kadmin.local", "addprinc", "-randkey", "+requires_preauth", "-maxlife", lifetime, name)
        return self.new_keys(name)

    def new_keys(self, name: str) -> Path:
        keytab = self._directory / f"{name.replace('/', '_')}.keytab"
        keytab.unlink(missing_ok=True)
        self._run("kadmin.local", "ktadd", "-k", str(keytab), name)
        keytab.chmod(0o644)
        return keytab

    def logins(self, name: str) -> int:
        lines = self._log.read_text().splitlines()
        return sum("AS_REQ" in line and "ISSUE" in line and f" {name}@" in line for line in lines)


def _jwt_part(value: dict[str, object]) -> str:
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")


class TokenEndpoint(ThreadingHTTPServer):
    """Grants unsigned JWTs over HTTPS at /token, and misbehaves at /moved and /huge."""

    CLIENT = "loader"
    SECRET = "s3cret:of+the/loader"

    def __init__(self, certificate: Certificate) -> None:
        super().__init__(("127.0.0.1", 0), _TokenHandler)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate.path, certificate.key_path)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"https://localhost:{self.server_port}"
        self.lifetime = 3600
        self.granted = 0
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def grant(self, credentials: str, form: dict[str, list[str]]) -> tuple[int, dict[str, object]]:
        if credentials != f"{self.CLIENT}:{self.SECRET}" or form["grant_type"] != ["client_credentials"]:
            return 401, {"error": "invalid_client", "error_description": f"{credentials} is unknown"}
        self.granted += 1
        now = time.time()
        claims = {"sub": self.CLIENT, "iat": now - 1, "exp": now + self.lifetime, "scope": form["scope"][0].split()}
        return 200, {"access_token": f"{_jwt_part({'alg': 'none'})}.{_jwt_part(claims)}.", "expires_in": self.lifetime}


class _TokenHandler(BaseHTTPRequestHandler):
    server: TokenEndpoint

    def do_POST(self) -> None:
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        if self.path == "/token":
            status, answer = self.server.grant(base64.b64decode(self.headers["Authorization"][6:]).decode(), form)
            body = json.dumps(answer)
        else:
            status, body = {"/moved": (307, ""), "/huge": (200, " " * 300_000)}[self.path]
        self.send_response(status)
        self.send_header("Location", "/token")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())
