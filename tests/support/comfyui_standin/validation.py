"""The basic checks on a posted prompt. The codes are ComfyUI's, and the wording is the stand-in's own."""

from tests.support.comfyui_standin.catalog import options_of

_OPEN_TYPES = {"*", "COMFY_MATCHTYPE_V3"}
_NUMBERS = {"INT": int, "FLOAT": float}


class Rejection(Exception):
    def __init__(self, code, details="", node_errors=None, **extra):
        self.reply = {"error": _error(code, details, **extra), "node_errors": node_errors or {}}


def is_link(value):
    return isinstance(value, list) and len(value) == 2 and isinstance(value[0], str)


def upstream(prompt, node_id, seen=None):
    """The node and all that it depends on, sources first."""
    seen = set() if seen is None else seen
    if node_id in seen or node_id not in prompt:
        return []
    seen.add(node_id)
    links = filter(is_link, prompt[node_id].get("inputs", {}).values())
    return [n for link in links for n in upstream(prompt, link[0], seen)] + [node_id]


def validate(prompt, catalog, *, old):
    """The outputs that can run, and the `node_errors` of those that cannot."""
    for node_id, node in prompt.items():
        if (class_type := node.get("class_type")) not in catalog:
            extra = {} if old else {"node_id": node_id, "class_type": class_type}
            raise Rejection(
                "invalid_prompt" if old else "missing_node_type", f"Node ID '#{node_id}'", **extra
            )
    outputs = [n for n, node in prompt.items() if catalog[node["class_type"]].get("output_node")]
    if not outputs:
        raise Rejection("prompt_no_outputs")
    needs = {output: upstream(prompt, output) for output in outputs}
    node_errors = {}
    for node_id, node in prompt.items():
        users = [output for output in outputs if node_id in needs[output]]
        if users and (errors := list(_node_errors(node_id, prompt, catalog))):
            node_errors[node_id] = {
                "errors": errors,
                "dependent_outputs": users,
                "class_type": node["class_type"],
            }
    if good := [output for output in outputs if node_errors.keys().isdisjoint(needs[output])]:
        return good, node_errors
    raise Rejection("prompt_outputs_failed_validation", node_errors=node_errors)


def _error(code, details, **extra):
    return {"type": code, "message": code.replace("_", " "), "details": details, "extra_info": extra}


def _node_errors(node_id, prompt, catalog):
    node = prompt[node_id]
    declared, given = catalog[node["class_type"]]["input"], node.get("inputs", {})
    required = declared.get("required", {})
    for name, spec in {**required, **declared.get("optional", {})}.items():
        if name not in given:
            if name in required and spec[0] != "COMFY_AUTOGROW_V3":
                yield _error("required_input_missing", name, input_name=name)
        elif is_link(value := given[name]):
            if code := _link_fault(node_id, value, spec[0], prompt, catalog):
                yield _error(code, name, input_name=name, linked_node=value)
        elif code := _value_fault(value, spec):
            yield _error(code, f"{name}: {value!r}", input_name=name, received_value=value)


def _link_fault(node_id, link, wanted, prompt, catalog):
    try:
        offered = catalog[prompt[link[0]]["class_type"]]["output"][link[1]]
    except (LookupError, TypeError):
        return "exception_during_inner_validation"
    if node_id in upstream(prompt, link[0]):
        return "dependency_cycle"
    offers, wants = ({"COMBO"} if isinstance(t, list) else set(t.split(",")) for t in (offered, wanted))
    return None if offers & wants or (offers | wants) & _OPEN_TYPES else "return_type_mismatch"


def _value_fault(value, spec):
    if (options := options_of(spec)) is not None:
        if value in options or isinstance(value, dict):
            return None
        uploaded = len(spec) > 1 and spec[1].get("image_upload")
        return "custom_validation_failed" if uploaded else "value_not_in_list"
    if spec[0] not in _NUMBERS:
        return None
    try:
        number = _NUMBERS[spec[0]](value)
    except (TypeError, ValueError, OverflowError):
        return "invalid_input_type"
    limits = spec[1] if len(spec) > 1 else {}
    if number < limits.get("min", number):
        return "value_smaller_than_min"
    return "value_bigger_than_max" if number > limits.get("max", number) else None
