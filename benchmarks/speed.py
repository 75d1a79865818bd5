"""claw beside Composio's own adapters, in one run. `nox -s bench` makes the environments and starts it.

The sides take turns, each in its own process, so that a busy machine slows them alike. It needs Linux.
"""

import argparse
import json
import os
import platform
import resource
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

from corpus import folder

HERE = Path(__file__).parent
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
FRAMEWORKS = {"langchain": "LangChain", "llamaindex": "LlamaIndex"}
IMPORT_TARGETS = {"langchain": 15, "llamaindex": 10}
LOADING_TARGETS = {"langchain": 22, "llamaindex": 6}
# The side under full supervision, the vendor's side that does the same work with none, and the target.
SUPERVISED_READS = {
    "langchain": ("claw's handler", "vendor", 1 / 1.25),
    "llamaindex": ("claw's agent", "vendor's agent", 1),
}
FRESH_PROCESSES, WARM_UP_CALLS, CALLS, BURSTS, STARTS = 7, 20, 100, 7, 11


def clean_environment(home):
    """No key, proxy, tracing switch or cached catalog of the caller's reaches a side."""
    return {"PATH": os.environ["PATH"], "HOME": home, "CLAW_HOME": home, "LANGSMITH_TRACING": "false"}


@contextmanager
def worker(python, framework, side):
    command = [python, HERE.absolute() / "speed_worker.py", framework, side]
    with (
        tempfile.TemporaryDirectory() as home,
        subprocess.Popen(command, env=clean_environment(home), cwd=home, **PIPES) as process,
    ):

        def ask(*request):
            print(json.dumps(request), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline() or sys.exit(f"The {side} side failed at {request}."))

        yield ask


def middle(samples, key):
    return median(sample[key] for sample in samples)


def row(measure, framework, unit, values, ratio, *, at_least=None, at_most=None):
    met = ratio >= at_least if at_least else ratio <= at_most
    target = f">= {at_least}" if at_least else f"<= {at_most:.3g}"
    shown = ", ".join(f"{name} {value:.4g} {unit}" for name, value in values.items())
    name = FRAMEWORKS.get(framework, "")
    print(f"{measure:34}{name:11}{ratio:7.2f}  {target:9}{'met' if met else 'MISSED':8}{shown}", flush=True)
    return {
        "measure": measure,
        "framework": name,
        "unit": unit,
        "values": values,
        "ratio": ratio,
        "target": target,
        "met": met,
    }


def best(samples, key):
    """Other work on the machine only ever adds time, so the least is the truest."""
    return min(sample[key] for sample in samples)


def loading(python, framework, sites):
    imports, loads = defaultdict(list), defaultdict(list)
    for _ in range(FRESH_PROCESSES):
        for side in ("claw", "vendor"):
            with worker(python, framework, side) as ask:
                imports[side].append(ask("start"))
                loads[side].append(ask("load", sites["thousand"]))
    for measure, samples, target in (
        ("Import, times faster", imports, IMPORT_TARGETS[framework]),
        ("1,000 tools, times faster", loads, LOADING_TARGETS[framework]),
    ):
        cpu = {side: best(samples[side], "cpu") * 1e3 for side in samples}
        yield row(measure, framework, "ms", cpu, cpu["vendor"] / cpu["claw"], at_least=target)
    mb = {side: middle(loads[side], "mb") for side in loads}
    yield row("1,000 tools, share of memory", framework, "MB", mb, mb["claw"] / mb["vendor"], at_most=1 / 3)


def calling(python, framework, sites):
    supervised, unsupervised, target = SUPERVISED_READS[framework]
    first, medians = defaultdict(list), defaultdict(list)
    for _ in range(FRESH_PROCESSES):
        for side in dict.fromkeys(("claw", "vendor", supervised, unsupervised)):
            with worker(python, framework, side) as ask:
                ask("start")
                ask("load", sites["quick"])
                first[side].append(ask("calls", WARM_UP_CALLS)[0])
                medians[side].append(middle(ask("calls", CALLS), "wall") * 1e3)
    for measure, (ours, theirs), most in (
        ("One read, times the vendor's", ("claw", "vendor"), 1),
        ("Supervised, times the vendor's", (supervised, unsupervised), target),
    ):
        wall = {"claw": min(medians[ours]), "vendor": min(medians[theirs])}
        call = row(measure, framework, "ms", wall, wall["claw"] / wall["vendor"], at_most=most)
        # What a side leaves until its first call shows here, and in no other figure.
        cpu = {"claw": best(first[ours], "cpu") * 1e3, "vendor": best(first[theirs], "cpu") * 1e3}
        print(f"    CPU of the first call: claw {cpu['claw']:.0f} ms, vendor {cpu['vendor']:.0f} ms")
        yield {**call, "first_call_cpu": cpu}


def bursting(python, framework, sites):
    bursts = defaultdict(list)
    with ExitStack() as stack:
        sides = {s: stack.enter_context(worker(python, framework, s)) for s in ("claw", "vendor", "bare")}
        for ask in sides.values():
            ask("start")
            ask("load", sites["slow"])
        opening = {side: sides[side]("together")["wall"] * 1e3 for side in ("claw", "bare")}
        for _ in range(BURSTS):
            for side in ("claw", "bare"):
                bursts[side].append(sides[side]("together"))
        bursts["vendor"].append(sides["vendor"]("together"))  # It takes seconds, and no target rests on it.
    wall = {side: middle(bursts[side], "wall") * 1e3 for side in bursts}
    burst = row(
        "50 at once, times bare httpx", framework, "ms", wall, wall["claw"] / wall["bare"], at_most=1.25
    )
    print(
        f"    The first burst, which connects: claw {opening['claw']:.0f} ms, bare {opening['bare']:.0f} ms"
    )
    yield {**burst, "first_burst": opening}


def scaling(python, framework, sites):
    loads, memory = defaultdict(list), []
    for _ in range(FRESH_PROCESSES):
        for size in ("tenth", "whole"):
            with worker(python, framework, "claw") as ask:
                imported = ask("start")
                loads[size].append(ask("load", sites[size]))
        memory.append(imported["mb"] + loads["whole"][-1]["mb"])
    cpu = {f"{sites[size]['count']:,} tools": best(loads[size], "cpu") * 1e3 for size in loads}
    tenth, whole = cpu.values()
    yield row("All of Arcade, times a tenth", framework, "ms", cpu, whole / tenth, at_most=12)
    yield row("All of Arcade, MB", framework, "MB", {"claw": median(memory)}, median(memory), at_most=150)


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def command_start(python):
    commands = {"claw": [python.with_name("claw"), "--help"], "python": [python, "-c", "pass"]}
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as home:
        for _ in range(STARTS):
            for name, command in commands.items():
                before = children_cpu()
                subprocess.run(command, env=clean_environment(home), check=True, capture_output=True)
                times[name].append(children_cpu() - before)
    cpu = {name: median(times[name]) * 1e3 for name in times}
    return row("claw --help, times an empty start", "", "ms", cpu, cpu["claw"] / cpu["python"], at_most=8)


def versions(python):
    wanted = ("composio", "langchain-core", "llama-index-core", "pydantic")
    script = "import importlib.metadata as m\nfor d in m.distributions(): print(d.name, d.version)"
    lines = subprocess.check_output([python, "-c", script], text=True).splitlines()
    return dict(line.split() for line in sorted(lines) if line.startswith(wanted))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environments", type=Path, help="holds a virtual environment for each framework")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the figures")
    options = parser.parse_args()
    folder()
    pythons = {name: options.environments.absolute() / name / "bin" / "python" for name in FRAMEWORKS}
    rows = []
    with subprocess.Popen([pythons["langchain"], HERE / "speed_server.py"], **PIPES) as server:
        sites = json.loads(server.stdout.readline())
        for measure in (loading, calling, bursting, scaling):
            for framework, python in pythons.items():
                rows += measure(python, framework, sites)
    rows.append(command_start(pythons["langchain"]))
    if options.json:
        machine = {"python": platform.python_version(), "cores": os.cpu_count(), "load": os.getloadavg()[0]}
        installed = {name: versions(python) for name, python in pythons.items()}
        saved = {"machine": machine, "versions": installed, "rows": rows}
        options.json.write_text(json.dumps(saved, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
