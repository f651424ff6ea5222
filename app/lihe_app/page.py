"""The Gradio page: its theme and its tabs."""

import gradio as gr

from lihe.photos import SUFFIXES
from lihe_app.markup import STATIC
from lihe_app.studio import Studio
from lihe_app.tabs import analysis, benches, data, train
from lihe_assets.examples import EXAMPLES

DAY = 24 * 60 * 60
STYLES = ("theme.css", "controls.css", "editor.css", "benches.css", "train.css", "data.css")
HEAD = "".join(
    [
        *(f'<link rel="stylesheet" href="/studio/static/{name}">' for name in STYLES),
        # All at once, where imports alone would fetch them a level at a time.
        *(f'<link rel="modulepreload" href="/studio/static/{script.name}">' for script in STATIC.glob("*.js")),
        '<script type="module" src="/studio/static/shell.js"></script>',
    ]
)
THEME = gr.themes.Base(
    primary_hue="indigo",
    neutral_hue="zinc",
    radius_size="md",
    font=[gr.themes.Font(name) for name in ("system-ui", "Segoe UI", "Roboto", "Helvetica", "sans-serif")],
    font_mono=[gr.themes.Font(name) for name in ("ui-monospace", "Consolas", "monospace")],
).set(
    body_background_fill="*neutral_50",
    body_background_fill_dark="*neutral_950",
    body_text_color_subdued="*neutral_500",
    body_text_color_subdued_dark="*neutral_400",
    block_background_fill="white",
    block_background_fill_dark="*neutral_900",
    border_color_primary_dark="*neutral_800",
    input_background_fill="white",
    input_background_fill_dark="*neutral_950",
    input_border_width="1px",
    input_border_color="*neutral_300",
    input_border_color_dark="*neutral_700",
    button_border_width="1px",
    button_primary_background_fill="*primary_600",
    button_primary_background_fill_hover="*primary_700",
    button_primary_background_fill_dark="*primary_600",
    button_primary_background_fill_hover_dark="*primary_500",
    button_secondary_background_fill="white",
    button_secondary_background_fill_hover="*neutral_100",
    button_secondary_background_fill_dark="*neutral_800",
    button_secondary_background_fill_hover_dark="*neutral_700",
    button_secondary_border_color="*neutral_300",
    button_secondary_border_color_dark="*neutral_700",
    button_large_text_size="*text_md",
    button_large_text_weight="500",
    button_large_padding="7px 14px",
)


def build_page(studio: Studio, *, demo: bool = False) -> gr.Blocks:
    """The demo's page is built without the tabs that reach the workspace, so their events do not exist."""
    page = gr.Blocks(title="LIHE Studio", analytics_enabled=False, fill_width=True, delete_cache=(DAY, DAY))
    with page, gr.Tabs(elem_id="tabs"):
        for title in ("Label", "Saved") if demo else ("Label", "Review", "Saved"):
            with gr.Tab(title, elem_id=title.lower()):
                benches.build(title.lower(), examples=EXAMPLES, suffixes=SUFFIXES, demo=demo)
        for title, module in () if demo else (("Data", data), ("Train", train), ("Analysis", analysis)):
            with gr.Tab(title, elem_id=title.lower(), elem_classes="padded") as tab:
                module.build(studio, tab)
    return page
