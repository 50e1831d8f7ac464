from harness.chaos.checker.rules import Breaches, promise
from harness.chaos.history import TRANSIENT, History

_REFUSALS = {
    "reserve": {"sold_out", "wrong_state"},
    "confirm": {"wrong_state"},
    "claim": {"wrong_state"},
    "amend": {"sold_out", "wrong_state"},
    "refund": {"wrong_state"},
    "buy": {"not_admitted"},
    "apply": {"wrong_state"},
    "cancel task": {"wrong_state"},
    "acquire": {"busy"},
    "renew": {"not_held"},
    "unlock": {"not_held"},
}


@promise("Answers")
def every_call_ends_in_a_documented_way(history: History) -> Breaches:
    """Who may be `rejected` is for S3 to say."""
    for operation in history.operations:
        if operation.code not in {"ok", "rejected", *TRANSIENT, *_REFUSALS.get(operation.name, ())}:
            yield f"an unexpected answer: {operation}"
        if "id" in operation.request and operation.chances and operation.code in TRANSIENT:
            yield f"never got a final answer: {operation}"
