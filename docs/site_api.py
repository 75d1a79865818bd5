"""A Griffe extension that settles what the API reference shows."""

import griffe

INTERNAL = "for claw's own use"


class PublicMembers(griffe.Extension):
    def on_class_members(self, *, cls, **_):
        """Leave out the methods whose docstrings say that they are internal."""
        for name, member in list(cls.members.items()):
            if not member.is_alias and member.docstring and INTERNAL in member.docstring.value.split("\n")[0]:
                cls.del_member(name)

    def on_attribute_instance(self, *, attr, **_):
        """Show type aliases and constants too. They have no docstrings, so they would be left out."""
        if attr.parent.is_module and not attr.docstring:
            attr.docstring = griffe.Docstring("", parent=attr)
