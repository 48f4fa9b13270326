"""A real kube-apiserver and etcd on loopback, and Helm. With no controller and no node, no pod runs."""

import json
import secrets
import ssl
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import httpx

from fanboard.local.child import Child
from fanboard.local.ports import HOST, free_port
from fanboard.local.programs import programs_of
from tests.certificates import certify
from tests.stack import eventually


def helm(folder, *words):
    """Starts it. It knows only the cluster that `cluster(folder)` runs, if any."""
    env = {"HOME": str(folder), "KUBECONFIG": str(folder / "kubeconfig")}
    command = [programs_of("kubernetes-helm", 4) / "helm", *words]
    return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@contextmanager
def cluster(folder):
    """Gives an HTTP client of its administrator."""
    certificate, key, token, port = certify(folder), folder / "server.key", secrets.token_hex(16), free_port()
    url, etcd_url, peer_url = f"https://{HOST}:{port}", *(f"http://{HOST}:{free_port()}" for _ in range(2))
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    _write_kubeconfig(folder / "kubeconfig", url, certificate, token)
    etcd = _server(
        folder,
        programs_of("etcd", 3) / "etcd",
        data_dir=folder / "etcd",
        listen_client_urls=etcd_url,
        advertise_client_urls=etcd_url,
        listen_peer_urls=peer_url,
        initial_advertise_peer_urls=peer_url,
        initial_cluster=f"default={peer_url}",
    )
    api = _server(
        folder,
        programs_of("kubernetes-server", 1) / "kube-apiserver",
        etcd_servers=etcd_url,
        bind_address=HOST,
        advertise_address=HOST,
        secure_port=port,
        endpoint_reconciler_type="none",
        tls_cert_file=certificate,
        tls_private_key_file=key,
        token_auth_file=folder / "tokens.csv",
        authorization_mode="RBAC",
        service_account_issuer=url,
        service_account_key_file=certificate,
        service_account_signing_key_file=key,
        service_cluster_ip_range="10.96.0.0/24",
    )
    with ExitStack() as cleanup:
        for server in (etcd, api):
            server.spawn()
            cleanup.callback(server.kill)
        http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}"},
            verify=ssl.create_default_context(cafile=certificate),
            trust_env=False,
            timeout=60,
        )
        cleanup.enter_context(http)

        def is_ready():
            for server in (etcd, api):
                if server.pid is None:
                    raise server.failure("stopped")
            with suppress(httpx.TransportError):
                return http.get("/readyz").is_success

        eventually(is_ready, 150)
        yield http


def _server(folder, program, **options):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    return Child(program.name, [program, *flags], folder / f"{program.name}.log", env={})


def _write_kubeconfig(file, url, certificate, token):
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "here", "cluster": {"server": url, "certificate-authority": str(certificate)}}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "here", "context": {"cluster": "here", "user": "admin"}}],
        "current-context": "here",
    }
    file.touch(mode=0o600)
    file.write_text(json.dumps(config))
