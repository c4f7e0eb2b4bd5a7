from dataclasses import replace
from pathlib import Path

from desk import DESK, Outcome, create_api
from fastapi.testclient import TestClient

from retinue.testing import ScriptedModel, call


def running(*steps):
    return TestClient(create_api(replace(DESK, model=ScriptedModel(*steps))))


def test_a_refund_waits_across_a_restart_and_is_paid_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # the database and the ledger go here
    outcome = Outcome(refunded_cents=500, reply="Sorry about that.")

    with running(call("open_order"), call("refund", order="A17", cents=500)) as http:
        result = http.post("/tickets", json={"message": "It came broken"}).json()
        ticket = f"/tickets/{result['session_id']}"
        [asked] = result["waiting"]
        [asked] = http.post(f"{ticket}/calls/{asked['call_id']}/result", json={"order": "A17"}).json()["waiting"]
        assert (asked["name"], asked["reason"]) == ("refund", "approval")
        assert not Path("refunds.txt").exists()

    with running(outcome.model_dump_json()) as http:
        assert http.get(ticket).json()["waiting"] == [asked]
        decision = f"{ticket}/calls/{asked['call_id']}/decision"
        assert http.post(decision, json={"approve": True}).json()["output"] == outcome.model_dump()
        assert http.post(decision, json={"approve": True}).status_code == 409

    assert Path("refunds.txt").read_text() == "A17 500\n"
