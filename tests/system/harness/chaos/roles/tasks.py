from harness.chaos.client import Client
from harness.chaos.history import SQL_JOB, TRANSIENT, WORKER_JOB


def enqueue(client: Client) -> None:
    job, id = client.rng.choice((SQL_JOB, WORKER_JOB)), client.new_id()
    enqueued = client.call("enqueue", {"id": id, "delay_ms": client.rng.choice((0, 50, 800))}, job)
    if enqueued.ok and client.rng.random() < 0.2:
        client.call("cancel task", {"id": id}, job)


def work(client: Client) -> None:
    """A worker that at times fails a run, or keeps its result back until the run may have gone to another."""
    claim = client.call("claim runs", {"id": client.new_id(), "max": 5, "wait_ms": 200}, WORKER_JOB)
    handles = [run["handle"] for run in claim.answer.get("runs", ())]
    if handles and client.rng.random() < 0.3:
        client.call("renew runs", {"handles": handles}, WORKER_JOB)
    if client.rng.random() < 0.15:
        handles, client.late_runs = client.late_runs, handles
    if not handles:
        return
    results = [{"handle": handle, "error": "no luck" if client.rng.random() < 0.1 else None} for handle in handles]
    if client.call("finish runs", {"results": results}, WORKER_JOB).code in TRANSIENT:
        client.call("finish runs", {"results": results}, WORKER_JOB)
