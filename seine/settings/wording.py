"""Pydantic's validation errors in plain words, for the arguments of HTTP requests and MCP calls."""

from pydantic import ValidationError

_REASONS = {
    "missing": "is missing",
    "greater_than_equal": "should be at least {ge:,}",
    "less_than_equal": "should be at most {le:,}",
    "string_too_long": "should have at most {max_length:,} characters",
    "string_type": "should be text",
    "model_type": "should be a JSON object",
    "json_invalid": "is not valid JSON: {error}",
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "should be a whole number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "should be true or false"),
}


def first_problem(error: ValidationError) -> tuple[str, str]:
    """An argument's name, and the rest of a sentence about it. Its value may be huge, and is left out."""
    problem = error.errors()[0]
    name = str(problem["loc"][0]) if problem["loc"] else "the body"
    if reason := _REASONS.get(problem["type"]):
        return name, reason.format_map(problem.get("ctx", {}))
    if (message := problem["msg"]).startswith("Input "):
        return name, message.removeprefix("Input ")
    return name, f"is not valid: {message}"
