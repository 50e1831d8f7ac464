"""The example alert rules, evaluated by promtool over half an hour of made-up figures."""

import json
import subprocess

import yaml
from harness.program import ROOT

RULES = ROOT / "examples/prometheus/alerts.yml"

# A value a minute, as start+step x count: during a sale that goes well, and with every trouble.
SERIES = {
    'up{job="hotrow"}': ("1+0x30", "0+0x30"),
    "hotrow_store_up": ("1+0x30", "0+0x30"),
    'hotrow_http_requests_total{route="/v1/a", code="sold_out"}': ("0+9000x30", "0+900x30"),
    'hotrow_http_requests_total{route="/v1/a", code="unavailable"}': ("0+1x30", "0+100x30"),
    'hotrow_batch_duration_seconds_bucket{le="0.01"}': ("0+900x30", "0+0x30"),
    'hotrow_batch_duration_seconds_bucket{le="1"}': ("0+901x30", "0+9x30"),
    'hotrow_batch_duration_seconds_bucket{le="+Inf"}': ("0+901x30", "0+9x30"),
    "hotrow_trouble_seconds": ("0+0x28 4 4", "0+60x30"),
    "hotrow_background_failing": ("0+0x28 1 1", "1+0x30"),
    "hotrow_stock_overdue_holds": ("0+0x28 9 9", "9+0x30"),
    "hotrow_flush_pending_keys": ("50000+0x30", "1+5000x30"),
    "hotrow_flush_deferred_rows": ("0+0x28 9 9", "9+0x30"),
    "hotrow_flush_dropped_total": ("7+0x30", "0+1x30"),
    "hotrow_relay_backlog_age_seconds": ("1+0x30", "0+60x30"),
    "hotrow_intake_lag_messages": ("4000+0x30", "0+9000x30"),
    "hotrow_job_last_run_succeeded": ("1+0x30", "0+0x30"),
    "hotrow_job_next_tick_timestamp_seconds": ("0+0x30", "0+0x30"),
    "hotrow_job_running": ("1+0x30", "0+0x30"),
}


def test_no_alert_fires_in_a_good_sale_and_each_notices_its_trouble(tmp_path):
    (group,) = yaml.safe_load(RULES.read_text())["groups"]
    good, troubled = ([{"series": name, "values": both[i]} for name, both in SERIES.items()] for i in (0, 1))
    silent = [{"eval_time": "30m", "alertname": rule["alert"], "exp_alerts": []} for rule in group["rules"]]
    one = [{"labels": "{}", "value": 1}]
    met = [{"eval_time": "30m", "expr": f"count({rule['expr']})", "exp_samples": one} for rule in group["rules"]]
    tests = [
        {"interval": "1m", "input_series": good, "alert_rule_test": silent},
        {"interval": "1m", "input_series": troubled, "promql_expr_test": met},
    ]
    (file := tmp_path / "test.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": tests}))
    subprocess.run(["promtool", "test", "rules", file], check=True)
