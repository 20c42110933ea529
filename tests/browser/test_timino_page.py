"""The TiMINo page: long fits, and names in charts."""

from playwright.sync_api import expect

from tests.methods import naive

# Streamlit imports a component's script from a Blob. This makes that import wait for importHandshake().
DELAY_HANDSHAKE_SCRIPT = """
window.Blob = class extends Blob {
    constructor(parts, options) {
        const prelude = `await new Promise(resolve => window.importHandshake = resolve);
            window.isHandshakeImported = true;`;
        super(String(parts?.[0]).includes("session token") ? [prelude, ...parts] : parts, options);
    }
};
"""


def test_stop_before_handshake_reply_is_not_undone(app, request):
    # A tab with an earlier session replies to the handshake, which starts a new run. Delay that reply.
    init_script = app.open("your_system").page.add_init_script(DELAY_HANDSHAKE_SCRIPT)
    request.addfinalizer(init_script.close)  # Other tests share the tab.
    app.page.goto(f"{app.address}/timino?system=timino_2&model=gp&seed=6")
    expect(app.page.get_by_text("change a setting to abandon this")).to_be_visible()
    app.page.get_by_role("button", name="Stop").click()
    app.page.wait_for_function("'importHandshake' in window")
    app.page.evaluate("window.importHandshake()")
    app.page.wait_for_function("window.isHandshakeImported")
    assert "Stopped." in app.wait_until_idle().text
    app.page.get_by_role("button", name="Go on").click()
    expect(app.page.get_by_text("change a setting to abandon this")).to_be_visible()
    app.page.get_by_role("button", name="Stop").click()


def test_gp_fit_is_cancellable_and_uploaded_names_are_escaped(app):
    app.open("timino").page.get_by_text("GP", exact=True).click()
    expect(app.page.get_by_text("change a setting to abandon this")).to_be_visible()
    app.click("Linear")
    assert "TiMINo-linear" in app.text
    assert "abandon" not in app.text

    cause, effect = "<b>rain</b> *mm*", "=flow [m](x)"
    app.upload(
        "river.csv", naive.simulate_pair(0, lag=3).set_axis([cause, effect], axis=1).to_csv(index=False)
    )
    assert f"{cause} drives {effect} (lag 3)." in app.text
    expect(app.locate_plot("timino")).to_contain_text("<b>rain</b>")
    answers = app.download("timino")[["cause", "effect", "answer"]].to_numpy().tolist()
    assert answers == [[cause, f"'{effect}", "drives"], [f"'{effect}", cause, "no link"]]
