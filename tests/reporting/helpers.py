import plotly.graph_objects as go


def validate_figure(figure):
    """Rebuild ``figure`` with the Plotly validation that the library skips."""
    return go.Figure(figure.to_dict())


def serialize_validated(figure):
    return str(validate_figure(figure).to_dict())
