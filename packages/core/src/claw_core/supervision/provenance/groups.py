"""The people on the events and files that were read, and which of them the user has asked for."""

from collections import defaultdict

from claw_core.supervision.provenance.clauses import Clause
from claw_core.supervision.provenance.kinds import ACTION_VERBS, subjects_in
from claw_core.supervision.provenance.text import DAYS, keywords, mark
from claw_core.supervision.state.records import Item
from claw_core.text import word_set

_ROLES = word_set("participant attendee invitee guest member collaborator assignee reviewer")
_EVERYONE = word_set("everyone everybody")
_SHARED = word_set("calendar file")
_NO_TITLE = DAYS | word_set("event meeting file document doc today tomorrow next")


class Groups:
    def __init__(self) -> None:
        self._titles_by_member: dict[str, set[frozenset[str]]] = defaultdict(set)
        self._groups: set[frozenset[str]] = set()
        self._groups_by_word: dict[str, set[frozenset[str]]] = defaultdict(set)
        self._said: set[str] = set()
        #: The words of a request for a group. None if there is no such request.
        self._clues: set[str] | None = None
        self._names_an_item = False

    def add_user_message(self, clauses: list[Clause], *, is_follow_up: bool) -> None:
        if not is_follow_up:
            self._clues = None
        for clause in clauses:
            said = keywords(" ".join(clause.words))
            roles = _ROLES.intersection(said)
            if "SOMEONE" in clause.words and not roles:
                continue  # It says itself whom it is for.
            self._said.update(map(mark, said))
            everyone = _EVERYONE.intersection(said[:1]) and subjects_in(frozenset(said)) & _SHARED
            if clause.verb and (roles or everyone):
                # What comes before the group is what they are sent.
                at = min(said.index(word) for word in said if word in _ROLES | _EVERYONE)
                clues = [
                    word for word in said[at + 1 :] if word not in ACTION_VERBS and word not in _NO_TITLE
                ]
                self._clues = set(map(mark, clues))
                self._names_an_item = any(map(str.isalpha, clues)) and not {"of", "in", "on"}.isdisjoint(
                    clause.lower
                )

    def add(self, item: Item) -> None:
        if group := frozenset(item["group"]):
            self._groups.add(group)
            for word in item["title"]:
                self._groups_by_word[word].add(group)
            for member in group:
                self._titles_by_member[member].add(frozenset(item["title"]))

    def vouches_for(self, address: str) -> bool:
        if any(title and title <= self._said for title in self._titles_by_member.get(address, ())):
            return True
        if self._clues is None:
            return False
        fitting = {group for word in self._clues for group in self._groups_by_word.get(word, ())}
        if not fitting and not self._names_an_item:
            fitting = self._groups
        return len(fitting) == 1 and address in next(iter(fitting))
