"""What a call's result shows, given how the call was made and whether the application trusts its tool."""

from claw_core.language.addresses import addresses, links, plain_name
from claw_core.language.lexicon import keywords
from claw_core.language.tokenizer import lower_words, tokenize
from claw_core.supervision.provenance.destinations import destinations_of, holds_search_terms, texts_of
from claw_core.supervision.provenance.fingerprints import fingerprint, stem_fingerprints
from claw_core.supervision.provenance.observations import MOST_CHARACTERS, observations_of
from claw_core.supervision.provenance.typed import host_of
from claw_core.supervision.state.records import Observations
from claw_core.tool import Tier, ToolCall

_LONGEST_QUERY = 300


def observations_of_call(
    call: ToolCall,
    tier: Tier,
    shown: object,
    *,
    is_result: bool,
    is_trusted: bool,
    has_attachments: bool = False,
    is_sub_agents: bool = False,
) -> Observations:
    """`shown` is the call's result, or else the text of its error."""
    writes = tier > Tier.READ_ONLY
    fetched = [] if writes else destinations_of(call, tier)
    tool, written = call.provider_name or call.name, call.arguments if writes else None
    # A model may have copied a value from anywhere, so JSON that it writes must not pass for a service's fields.
    is_raw = bool(fetched) or is_sub_agents or not is_result
    found = observations_of(tool, shown, fetched=is_raw, written=written)
    if is_trusted and is_result:
        return _as_trusted(
            found, [text for _, text in texts_of(call.arguments)], str(shown)[:MOST_CHARACTERS]
        )
    if has_attachments:  # claw cannot read an image, which may say anything.
        found["taints"] = True
    if found["entities"] and not writes:
        terms = " ".join(text for key, text in texts_of(call.arguments) if holds_search_terms(key))
        found["query"] = stem_fingerprints(filter(str.isalpha, keywords(terms[:_LONGEST_QUERY])))
    if len(fetched) == 1 and is_result:
        site = host_of(fetched[0].value)
        on_page = links(str(shown)[:MOST_CHARACTERS])
        found["site_links"] = list({fingerprint(link) for link in on_page if host_of(link) == site})
    return found


def _as_trusted(found: Observations, arguments: list[str], result: str) -> Observations:
    """A result may repeat its arguments, as "No customer eve@example.net" does, and the model chose those."""
    given = set(lower_words(" ".join(arguments)))
    candidates = [*arguments, *tokenize(" ".join(arguments)), *tokenize(result), *addresses(result)]
    echoes = {fingerprint(plain_name(text)) for text in candidates if given.issuperset(lower_words(text))}
    echoes.update(fingerprint(address) for text in arguments for address in addresses(text))
    values = [value for value in (*found["trusted"], *found["untrusted"]) if value not in echoes]
    return {"taints": False, "trusted": values, "entities": found["entities"]}
