"""The Train tab, watching jobs whose progress is written here."""

from playwright.sync_api import expect

from lihe.tasks import training

CURVE = [{"epoch": 1, "loss": 0.9, "accuracy": 50.0}, {"epoch": 2, "loss": 0.4, "accuracy": 75.0}]


def test_each_run_shows_only_its_own_curves(editor, workspace):
    tab = editor.page.locator("#train")
    plots = tab.locator(".vega-embed svg.marks").filter(visible=True)
    for _ in range(2):
        with workspace.jobs.running(workspace.jobs.create(training.KIND, {"bytes": 0}).id) as job:
            editor.go_to("Train")
            expect(tab.get_by_role("status")).to_contain_text("Loading the models")
            expect(plots).to_have_count(0)
            job.report(stage="Training", done=2, total=4, curve=CURVE)
            expect(plots).to_have_count(2)
            expect(tab.get_by_role("progressbar")).to_have_js_property("position", 0.5)
            workspace.jobs.cancel(job.id)
            job.check()
        expect(tab.get_by_role("status")).to_contain_text("Cancelled")
        editor.go_to("Label")
