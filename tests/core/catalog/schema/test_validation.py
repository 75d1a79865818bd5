import json

import pytest

from claw_core.catalog.schema.references import SchemaError
from claw_core.catalog.schema.validation import compile_validator
from support.catalogs import obj


@pytest.mark.parametrize("keyword", ["$ref", "$dynamicRef"])
def test_a_schema_in_a_file_is_never_read(tmp_path, keyword):
    (tmp_path / "text.json").write_text(json.dumps({"type": "string"}), encoding="utf-8")

    with pytest.raises(SchemaError):
        compile_validator(obj(name={keyword: (tmp_path / "text.json").as_uri()}))


def test_a_remote_schema_is_never_fetched(sandbox):
    with pytest.raises(SchemaError, match="claw fetches no schema"):
        compile_validator(obj(name={"$ref": f"{sandbox.url}/v1/tools"}))

    assert sandbox.requests == []
