"""Shorthand for the tests of schemas and queries."""


def schema_of(key, sorting_key=None, /, **types):
    schema = {
        "fields": [{"name": name, "type": type_} for name, type_ in types.items()],
        "key": key,
    }
    return {**schema, "sortingKey": sorting_key} if sorting_key else schema


def values(items, name):
    """One whole-number or string attribute of each item."""
    return [int(item[name]["N"]) if "N" in item[name] else item[name]["S"] for item in items]
