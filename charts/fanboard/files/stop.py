"""Stop the service if any part runs another image: `stop.py NAMESPACE IMAGE SELECTOR`, in a pod.

The Deployments are deleted, and Helm makes them again after the migration. One that was only scaled to 0
would stay there, since an autoscaler leaves it alone.
"""

import os
import ssl
import sys
import time
from pathlib import Path
from typing import Any

import httpx

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


def stop(cluster: httpx.Client, namespace: str, image: str, selector: str) -> None:
    deployments = f"/apis/apps/v1/namespaces/{namespace}/deployments"

    def listed(path: str) -> list[dict[str, Any]]:
        return cluster.get(path, params={"labelSelector": selector}).raise_for_status().json()["items"]

    found = listed(deployments)
    if {each["spec"]["template"]["spec"]["containers"][0]["image"] for each in found} == {image}:
        print("The image is the same, so the service keeps running.")
        return
    for each in found:
        cluster.delete(f"{deployments}/{each['metadata']['name']}").raise_for_status()
    pods = f"/api/v1/namespaces/{namespace}/pods"
    while left := [pod for pod in listed(pods) if pod["status"]["phase"] not in ("Succeeded", "Failed")]:
        print("Waiting for", *(pod["metadata"]["name"] for pod in left), flush=True)
        time.sleep(1)


if __name__ == "__main__":
    with httpx.Client(
        base_url=httpx.URL(
            scheme="https",
            host=os.environ["KUBERNETES_SERVICE_HOST"],
            port=int(os.environ["KUBERNETES_SERVICE_PORT"]),
        ),
        headers={"Authorization": f"Bearer {(ACCOUNT / 'token').read_text()}"},
        verify=ssl.create_default_context(cafile=ACCOUNT / "ca.crt"),
        trust_env=False,
        timeout=30,
    ) as cluster:
        stop(cluster, *sys.argv[1:])
