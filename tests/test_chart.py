"""The Helm chart, without a node: a real kube-apiserver takes it, and its commands run as processes."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import pytest
import yaml

from bench import fork_server
from fanboard import __version__
from fanboard.local.ports import HOST, free_port
from fanboard_domain.messages import Queue
from tests.cluster import cluster, helm
from tests.running import Fanout, answers, environment, stub_model
from tests.servers import own_redis
from tests.stack import ROOT, eventually

pytestmark = pytest.mark.long

CHART = ROOT / "charts" / "fanboard"
REQUIRED = {"image": {"repository": "fanboard"}, "existingSecret": "servers", "model": "openai/stub"}
PARTS = {"api", "beat", *Queue}
HERE = "namespaces/agents"
JOBS = f"/apis/batch/v1/{HERE}/jobs"
PODS = f"/api/v1/{HERE}/pods"
ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
ADVANCED = {
    "image": {"repository": "fanboard", "tag": "next", "pullSecrets": [{"name": "registry"}]},
    "api": {"minReplicas": 3, "maxReplicas": 3},
    "workers": {"verification": {"targetQueueAgeSeconds": 2}},
    "ingress": {"host": "fanboard.example.com", "className": "public", "tlsSecret": "certificate"},
    "pods": {
        "serviceAccountName": "default",
        "annotations": {"team": "agents"},
        "nodeSelector": {"pool": "general"},
        "tolerations": [{"key": "spot", "operator": "Exists"}],
        "volumes": [{"name": "authority", "secret": {"secretName": "authority"}}],
        "volumeMounts": [{"name": "authority", "mountPath": "/etc/fanboard"}],
    },
}


def start(folder, command, values, *options):
    (folder / "values.json").write_text(json.dumps(values))
    return helm(folder, command, "prod", CHART, "--namespace=agents", "-f", folder / "values.json", *options)


def render(folder, values):
    """The objects, and what Helm complained of."""
    manifest, errors = start(folder, "template", values).communicate()
    return list(filter(None, yaml.safe_load_all(manifest))), errors


def by_part(objects):
    return {each["metadata"]["labels"]["app.kubernetes.io/component"]: each for each in objects}


def container(workload):
    return workload["spec"]["template"]["spec"]["containers"][0]


def variables(workload):
    return {each["name"]: each["value"] for each in container(workload)["env"] if "value" in each}


def run_stop_job(folder, http, job):
    """Run its command under its own account, beside a pod that is slow to end. Gives its first line."""
    template, account = job["spec"]["template"], folder / "account"
    account.mkdir(exist_ok=True)
    token = http.post(
        f"/api/v1/{HERE}/serviceaccounts/{template['spec']['serviceAccountName']}/token", json={}
    )
    (account / "token").write_text(token.raise_for_status().json()["status"]["token"])
    shutil.copy(folder / "server.crt", account / "ca.crt")
    for name in ("api", "stop"):
        labels = template["metadata"]["labels"] | {"app.kubernetes.io/component": name}
        http.post(
            PODS, json={"metadata": {"name": name, "labels": labels}, "spec": template["spec"]}
        ).raise_for_status()
    words = [word.replace(ACCOUNT, str(account)) for word in container(job)["command"][1:]]
    env = {"KUBERNETES_SERVICE_HOST": HOST, "KUBERNETES_SERVICE_PORT": str(http.base_url.port)}
    with subprocess.Popen([sys.executable, *words], env=env, stdout=subprocess.PIPE, text=True) as stopping:
        said = stopping.stdout.readline()
        http.delete(f"{PODS}/api").raise_for_status()
        stopping.communicate(timeout=60)
    http.delete(f"{PODS}/stop").raise_for_status()
    assert stopping.returncode == 0
    return said


def deploy(folder, http, command, values):
    """What the server holds afterwards. This stands in for the controller that would report each job done."""

    def held(group, kind):
        return by_part(http.get(f"/{group}/{HERE}/{kind}").raise_for_status().json()["items"])

    jobs, said = {}, None
    with start(folder, command, values, "--timeout=60s") as process:
        for part in ["stop", "migrate"] if command == "upgrade" else ["migrate"]:
            path = f"{JOBS}/prod-fanboard-{part}"
            eventually(lambda path=path: process.poll() is not None or http.get(path).is_success, 60)
            assert process.poll() is None, process.stderr.read()
            job = jobs[part] = http.get(path).json()
            if part == "stop":
                said = run_stop_job(folder, http, job)
                assert held("apis/batch/v1", "jobs").keys() == {"stop"}
            before = held("apis/apps/v1", "deployments")
            now, conditions = job["metadata"]["creationTimestamp"], ["SuccessCriteriaMet", "Complete"]
            status = {"startTime": now, "completionTime": now, "succeeded": 1}
            status["conditions"] = [{"type": each, "status": "True"} for each in conditions]
            http.put(f"{path}/status", json=job | {"status": status}).raise_for_status()
        _, warnings = process.communicate()
    assert (process.returncode, warnings) == (0, "")
    return SimpleNamespace(
        stop_job_said=said,
        before_migration=before,
        workloads=held("apis/apps/v1", "deployments") | jobs,
        autoscalers=held("apis/autoscaling/v2", "horizontalpodautoscalers"),
        budgets=held("apis/policy/v1", "poddisruptionbudgets"),
        services=held("api/v1", "services"),
        ingresses=held("apis/networking.k8s.io/v1", "ingresses"),
    )


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    """An installation, a change of settings and an upgrade, in a namespace of the restricted standard."""
    folder = tmp_path_factory.mktemp("cluster")
    with cluster(folder) as http:
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        http.post(
            "/api/v1/namespaces", json={"metadata": {"name": "agents", "labels": labels}}
        ).raise_for_status()
        http.post(
            f"/api/v1/{HERE}/serviceaccounts", json={"metadata": {"name": "default"}}
        ).raise_for_status()
        installed = deploy(folder, http, "install", REQUIRED)
        changed = deploy(folder, http, "upgrade", REQUIRED | {"model": "openai/other"})
        upgraded = deploy(folder, http, "upgrade", REQUIRED | ADVANCED)
        yield SimpleNamespace(http=http, installed=installed, changed=changed, upgraded=upgraded)


def images(workloads):
    return {container(each)["image"] for each in workloads.values()}


def test_nothing_is_deployed_until_the_migration_is_done(releases):
    assert releases.installed.before_migration == {}
    assert releases.installed.workloads.keys() == PARTS | {"migrate"}
    assert images(releases.installed.workloads) == {f"fanboard:{__version__}"}


def test_new_image_stops_every_part_and_then_migrates_and_then_starts_them(releases):
    assert releases.upgraded.stop_job_said == "Waiting for api\n"
    assert releases.upgraded.before_migration == {}
    assert releases.upgraded.workloads.keys() == PARTS | {"stop", "migrate"}
    assert images(releases.upgraded.workloads) == {"fanboard:next"}


def test_change_of_settings_stops_nothing(releases):
    assert releases.changed.before_migration.keys() == PARTS
    assert variables(releases.changed.workloads["api"])["FANBOARD_SUMMARY_MODEL"] == "openai/other"


def test_only_the_stop_job_can_speak_to_kubernetes_and_its_rights_end_with_the_upgrade(releases):
    pods = {part: each["spec"]["template"]["spec"] for part, each in releases.upgraded.workloads.items()}

    assert [part for part, pod in pods.items() if pod["automountServiceAccountToken"]] == ["stop"]
    assert releases.http.get(f"/apis/rbac.authorization.k8s.io/v1/{HERE}/rolebindings").json()["items"] == []


def test_every_pod_would_be_admitted_under_the_restricted_standard(releases):
    def admit(spec):
        pod = {"metadata": {"name": "trial"}, "spec": spec}
        return releases.http.post(f"/api/v1/{HERE}/pods", json=pod, params={"dryRun": "All"})

    for workload in [*releases.installed.workloads.values(), *releases.upgraded.workloads.values()]:
        # The stop job's account is gone by now.
        spec = workload["spec"]["template"]["spec"] | {"serviceAccountName": "default"}
        assert (answer := admit(spec)).status_code == 201, answer.text
    assert "violates PodSecurity" in admit(spec | {"securityContext": {}}).text


def test_service_budgets_and_autoscalers_each_pick_their_own_part(releases):
    release = releases.installed
    pods = {part: each["spec"]["template"]["metadata"]["labels"] for part, each in release.workloads.items()}

    def picked(selector):
        return [part for part, labels in pods.items() if selector.items() <= labels.items()]

    assert picked(release.services["api"]["spec"]["selector"]) == ["api"]
    for part in PARTS - {"beat"}:
        assert picked(release.budgets[part]["spec"]["selector"]["matchLabels"]) == [part]
        scaled = release.autoscalers[part]["spec"]["scaleTargetRef"]["name"]
        assert scaled == release.workloads[part]["metadata"]["name"]


def test_workers_scale_on_the_age_of_their_own_queue_and_a_fixed_part_does_not_scale(releases):
    release = releases.upgraded

    for queue, target in {"mutations": "500m", "verification": "2"}.items():
        (metric,) = release.autoscalers[queue]["spec"]["metrics"]
        assert metric["external"]["target"] == {"type": "Value", "value": target}
        labels = metric["external"]["metric"]["selector"]["matchLabels"]
        assert labels == {"queue": queue, "service": release.services["api"]["metadata"]["name"]}
    assert "api" not in release.autoscalers
    assert release.workloads["api"]["spec"]["replicas"] == 3


def test_ingress_leaves_the_metrics_out(releases):
    (rule,) = releases.upgraded.ingresses["api"]["spec"]["rules"]
    prefixes = tuple(each["path"] for each in rule["http"]["paths"] if each["pathType"] == "Prefix")

    assert releases.installed.ingresses == {}
    for path in ("/v1/sessions", "/mcp", "/ui/", "/openapi.json", "/healthz", "/readyz"):
        assert path.startswith(prefixes)
    assert not "/metrics".startswith(prefixes)


def test_its_commands_make_a_working_service_and_its_probes_tell(releases, postgres, tmp_path):
    workloads, port = releases.installed.workloads, str(free_port())
    url = f"http://{HOST}:{port}"

    with ExitStack() as cleanup:
        model, redis = cleanup.enter_context(stub_model(tmp_path)), cleanup.enter_context(own_redis())
        secret = environment(database_url=postgres.new_database(), redis_url=redis.url, **model)

        def in_pod(part, words):
            (tmp_path / part).mkdir(exist_ok=True)
            here = [word.replace("0.0.0.0", HOST).replace("8640", port) for word in words]
            env = secret | variables(workloads[part]) | {"TMPDIR": str(tmp_path / part)}
            return [sys.executable, "-P", "-m", *here], env

        def passes(part):
            probes = [probe for name, probe in container(workloads[part]).items() if name.endswith("Probe")]
            paths = {probe["httpGet"]["path"] for probe in probes if "httpGet" in probe}
            commands = {tuple(probe["exec"]["command"]) for probe in probes if "exec" in probe}
            ran = {fork_server.run(*in_pod(part, command)).returncode == 0 for command in commands}
            return ran | {answers(url + path) for path in paths}

        assert fork_server.run(*in_pod("migrate", container(workloads["migrate"])["command"])).returncode == 0
        for part in PARTS:
            assert passes(part) == {False}
            command, env = in_pod(part, container(workloads[part])["command"])
            process = fork_server.ForkedChild(part, command, tmp_path / f"{part}.log", env)
            process.spawn()
            cleanup.callback(process.kill)
        eventually(lambda: answers(f"{url}/readyz"), 120)

        eventually(lambda: all(passes(part) == {True} for part in PARTS))
        created = fork_server.run(*in_pod("api", ["fanboard", "tenant", "create", "acme"]))
        assert Fanout(url, json.loads(created.stdout)["api_key"]).share("The port is in app.toml:4.")[
            "admitted"
        ]
        page = httpx.get(f"{url}/metrics", timeout=60, trust_env=False).text
        for queue in Queue:
            metric = releases.installed.autoscalers[queue]["spec"]["metrics"][0]["external"]["metric"]
            assert f'{metric["name"]}{{queue="{queue}"}}' in page


def test_variables_arrive_as_they_were_written(tmp_path):
    env = {
        "FANBOARD_MAX_SPAWNS_PER_TREE": 1_000_000,
        "FANBOARD_SUMMARY_OPTIONS": {"seed": 1},
        "A": "x: 'y'\n{{ z }}",
    }

    objects, _ = render(tmp_path, REQUIRED | {"env": env})

    written = {"FANBOARD_MAX_SPAWNS_PER_TREE": "1000000", "FANBOARD_SUMMARY_OPTIONS": '{"seed":1}'}
    job = by_part(each for each in objects if each["kind"] == "Job")["migrate"]
    assert variables(job) == env | written | {"FANBOARD_SUMMARY_MODEL": "openai/stub"}


def test_service_monitor_scrapes_the_service_with_the_token(tmp_path):
    monitoring = {"enabled": True, "sendToken": True, "labels": {"release": "prometheus"}}

    objects, _ = render(tmp_path, REQUIRED | {"serviceMonitor": monitoring})

    monitor, service = (
        next(o for o in objects if o["kind"] == kind) for kind in ("ServiceMonitor", "Service")
    )
    assert monitor["metadata"]["labels"]["release"] == "prometheus"
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    token = monitor["spec"]["endpoints"][0]["authorization"]["credentials"]
    assert token == {"name": "servers", "key": "FANBOARD_METRICS_TOKEN"}


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"image": {}}, "Set image.repository"),
        ({"existingSecret": ""}, "Set existingSecret"),
        ({"model": ""}, "Set model"),
        ({"env": {"FANBOARD_REDIS_URL": "redis://"}}, "Put it in the Secret"),
        ({"workers": {"mutations": {"minReplicas": 0}}}, "minReplicas"),
        ({"api": {"replica": 3}}, "'replica' not allowed"),
    ],
)
def test_bad_values_are_refused_with_the_cause(tmp_path, values, cause):
    objects, errors = render(tmp_path, REQUIRED | values)

    assert not objects
    assert cause in errors
