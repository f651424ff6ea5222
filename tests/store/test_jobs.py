import pytest

from lihe.errors import LiheError


def test_one_job_of_a_kind_is_active_at_a_time(workspace):
    first = workspace.jobs.create("label", {})
    workspace.jobs.create("train", {})
    with pytest.raises(LiheError, match="is running"):
        workspace.jobs.create("label", {})
    workspace.jobs.cancel(first.id)
    assert workspace.jobs.create("label", {}).state == "queued"


def test_a_cancelled_job_resumes_with_its_progress(workspace):
    job = workspace.jobs.create("label", {"size": 2})
    with workspace.jobs.running(job.id) as running:
        running.report(done=1)
        workspace.jobs.cancel(job.id)
        running.check()
        running.report(done=2)
    assert workspace.jobs.get(job.id).state == "cancelled"
    workspace.jobs.resume(job.id)
    with workspace.jobs.running(job.id) as running:
        running.check()
        assert (running.parameters, running.progress) == ({"size": 2}, {"done": 1})
    assert workspace.jobs.get(job.id).state == "done"


def test_a_failure_is_recorded(workspace):
    job = workspace.jobs.create("label", {})
    with pytest.raises(LiheError), workspace.jobs.running(job.id):
        raise LiheError("It broke.")
    ended = workspace.jobs.get(job.id)
    assert (ended.state, ended.error, ended.resumable) == ("failed", "It broke.", True)


def test_a_worker_whose_lease_ran_out_can_write_nothing_more(workspace, predicted, monkeypatch):
    job = workspace.jobs.create("label", {})
    with workspace.jobs.running(job.id) as first:
        with monkeypatch.context() as patch:
            patch.setattr("lihe.workspace.jobs.LEASE_SECONDS", -1)
            first.report(done=1)
        assert workspace.jobs.get(job.id).state == "interrupted"
        with workspace.jobs.running(job.id) as second:
            second.report(done=5)
        with workspace.transaction():
            predicted([0.5])
            first.report(done=2)
    ended = workspace.jobs.get(job.id)
    assert (ended.state, ended.progress, workspace.items.count()) == ("done", {"done": 5}, 0)
