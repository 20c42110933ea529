// The SVG and PNG buttons. The browser draws the chart between its heading and its notes, in one SVG.
if (!window.hasImageExport) {
  window.hasImageExport = true;

  // An exported image lacks the page's font, so text that was measured in that font would be clipped.
  const FONT_FAMILY = "Arial, Helvetica, sans-serif";
  const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
  const PADDING = 16;
  const LINE_SPACING = 1.35;
  const MIN_IMAGE_WIDTH = 440; // Below this, the text would take more room than a narrow chart.
  const MIN_PNG_WIDTH = 1600;

  const createSvgElement = (name, attributes) => {
    const element = document.createElementNS(SVG_NAMESPACE, name);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    return element;
  };

  // Break at spaces other than those around "=", and within a word only if it is wider than maxWidth.
  const wrapText = (text, font, maxWidth) => {
    const context = Object.assign(document.createElement("canvas").getContext("2d"), { font });
    const fitsLine = (line) => context.measureText(line.trimEnd()).width <= maxWidth;
    const words = text.match(/\S+( = \S+)? */g) ?? [];
    const tokens = words.flatMap((word) => (fitsLine(word) ? [word] : [...word]));
    const lines = [];
    for (const token of tokens) {
      if (lines.length && fitsLine(lines.at(-1) + token)) lines[lines.length - 1] += token;
      else lines.push(token);
    }
    return lines;
  };

  // For a caption without a title: the bold line directly above the chart, or else the titles of its axes.
  const findTitle = (container, plot) => {
    const previous = container.closest("[data-testid=stLayoutWrapper]").previousElementSibling;
    const paragraph = previous?.querySelector(":scope > .stMarkdown p:has(> strong:first-child)");
    const axisTitles = [".ytitle", ".xtitle"].map((selector) => plot.querySelector(selector)?.textContent);
    if (paragraph) return paragraph.textContent.replaceAll("\u2060", "");
    return axisTitles.every(Boolean) ? axisTitles.join(" against ") : "";
  };

  const renderPlot = async (plot, width, height) => {
    const font = { ...plot.layout.font, family: FONT_FAMILY };
    const layout = { ...plot.layout, font, legend: { ...plot.layout.legend, maxheight: 1 } };
    const options = { format: "svg", width, height, imageDataOnly: true };
    const source = await window.Plotly.toImage({ data: plot.data, layout }, options);
    return new DOMParser().parseFromString(source, "image/svg+xml").documentElement;
  };

  const composeImage = async (container, plot, caption) => {
    const plotWidth = plot.clientWidth;
    const plotHeight = caption.aspect_ratio ? Math.round(plotWidth / caption.aspect_ratio) : plot.clientHeight;
    const width = Math.max(plotWidth + 2 * PADDING, MIN_IMAGE_WIDTH);
    const { color, backgroundColor } = getComputedStyle(document.querySelector(".stApp"));
    const image = createSvgElement("svg", { "font-family": FONT_FAMILY });
    image.append(createSvgElement("rect", { width: "100%", height: "100%", fill: backgroundColor }));
    let y = PADDING;
    const appendText = (field, text, size, weight = "normal") => {
      if (!text) return;
      const style = { "data-field": field, "font-size": size, "font-weight": weight, fill: color };
      const element = image.appendChild(createSvgElement("text", style));
      for (const line of wrapText(text, `${weight} ${size}px ${FONT_FAMILY}`, width - 2 * PADDING)) {
        element.appendChild(createSvgElement("tspan", { x: PADDING, y: y + size })).textContent = line;
        y += Math.round(size * LINE_SPACING);
      }
      y += 3;
    };

    const [pageName] = document.title.split(" · ");
    // Without a method, the settings are the sidebar's, which the chart need not have used.
    const [origin, separator] = caption.method
      ? [`Method: ${caption.method}`, " · "]
      : [`WhoDrives page: ${pageName}`, " · Its sidebar: "];
    appendText("title", caption.title || findTitle(container, plot) || pageName, 17, "bold");
    appendText("grade", caption.grade, 14);
    const chart = image.appendChild(await renderPlot(plot, plotWidth, plotHeight));
    chart.setAttribute("x", (width - plotWidth) / 2);
    chart.setAttribute("y", y + PADDING / 2);
    y += plotHeight + PADDING;
    appendText("key", caption.key, 12);
    appendText("system", caption.system, 12);
    appendText("method", [origin, caption.settings].filter(Boolean).join(separator), 12);
    const height = y + PADDING;
    for (const [key, value] of Object.entries({ width, height, viewBox: `0 0 ${width} ${height}` }))
      image.setAttribute(key, value);
    const blob = new Blob([new XMLSerializer().serializeToString(image)], { type: "image/svg+xml" });
    return { width, height, blob };
  };

  const rasterizeImage = async ({ width, height, blob }) => {
    const image = Object.assign(new Image(), { src: URL.createObjectURL(blob) });
    await image.decode();
    const scale = Math.max(2, Math.ceil(MIN_PNG_WIDTH / width));
    const canvas = new OffscreenCanvas(width * scale, height * scale);
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    URL.revokeObjectURL(image.src);
    return canvas.convertToBlob({ type: "image/png" });
  };

  document.addEventListener("click", async (event) => {
    const button = event.target.closest("[data-save-as]");
    const container = button?.closest("[class*='st-key-chart_']");
    const plot = container?.querySelector(".js-plotly-plot");
    if (!plot) return;
    const { saveAs: format, name, caption } = button.dataset;
    const image = await composeImage(container, plot, JSON.parse(decodeURIComponent(caption)));
    const href = URL.createObjectURL(format === "png" ? await rasterizeImage(image) : image.blob);
    Object.assign(document.createElement("a"), { href, download: `${name}.${format}` }).click();
    URL.revokeObjectURL(href);
  });
}
