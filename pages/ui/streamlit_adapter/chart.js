// Browser-side support for Plotly charts, installed once per page load.
if (!window.hasChartSupport) {
  window.hasChartSupport = true;

  // Streamlit renders a new chart hidden, measures its container, and renders a copy at that width. This patch
  // sets the width in the first call and skips the second. On the cross-mapping page it reduces Chromium's
  // main-thread CPU time per slider move from 437 ms to 341 ms (median of 9 moves, Streamlit 1.69).
  const serializeFigure = ({ data, layout }) =>
    JSON.stringify([data, layout], (key, value) => (key[0] === "_" ? 0 : value));
  const patchReact = (Plotly) => {
    const originalReact = Plotly.react;
    Plotly.react = (plot, figure, ...rest) => {
      const width = plot.closest?.(".stPlotlyChart")?.clientWidth;
      if (width && figure.layout && figure.config) {
        figure.layout.width ??= width;
        // Plotly adds defaults to the figure in place, and the copy may be taken before or after that.
        const requested = serializeFigure(figure);
        const hasSameConfig = plot.lastRender?.config === figure.config;
        if (hasSameConfig && (requested === plot.lastRender.figure || requested === serializeFigure(plot)))
          return Promise.resolve(plot);
        plot.lastRender = { config: figure.config, figure: requested };
      }
      return originalReact(plot, figure, ...rest);
    };
    return Plotly;
  };
  let patchedPlotly = window.Plotly && patchReact(window.Plotly);
  Object.defineProperty(window, "Plotly", {
    get: () => patchedPlotly,
    set: (library) => (patchedPlotly = patchReact(library)),
  });

  // Plotly handles a swipe as a zoom, and a tap as a click on the last hovered point. Without touch events, a
  // swipe scrolls the page and a tap arrives as mouse events. Full-screen mode cannot scroll, so it zooms.
  const interceptTouch = (event) => {
    const plot = event.target.closest?.(".draglayer, .gl-container")?.closest(".js-plotly-plot");
    const allowsZoom = plot?.querySelector("[data-title='Close fullscreen']") && !plot.layout.clickmode;
    if (plot && !allowsZoom) event.stopPropagation();
  };
  for (const type of ["touchstart", "touchmove", "touchend"]) {
    document.addEventListener(type, interceptTouch, { capture: true, passive: true });
  }
}
