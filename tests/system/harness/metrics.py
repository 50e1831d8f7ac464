"""/metrics, as Prometheus reads it."""

import re
import subprocess
from typing import NamedTuple

from .http import Http


class Sample(NamedTuple):
    name: str
    labels: dict[str, str]
    value: float


class Metrics:
    """One scrape."""

    def __init__(self, instance: Http):
        answer = instance.get("/metrics")
        assert answer.status == 200, answer.text
        self.text = answer.text
        self.samples = [
            Sample(name, dict(re.findall(r'(\w+)="([^"]*)"', labels)), float(value))
            for name, labels, value in re.findall(r"^(\w+)(\{.*\})? (\S+)$", self.text, re.MULTILINE)
        ]

    def all(self, metric: str, **labels: str) -> list[Sample]:
        return [each for each in self.samples if each.name == metric and labels.items() <= each.labels.items()]

    def value(self, metric: str, **labels: str) -> float:
        found = self.all(metric, **labels)
        assert len(found) == 1, f"{metric}{labels}: {found}"
        return found[0].value

    def check_with_promtool(self) -> None:
        subprocess.run(["promtool", "check", "metrics"], input=self.text, text=True, check=True)
