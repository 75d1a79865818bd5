from claw_core import Limit
from support.console import ADMIN, ANN, BOB


def test_each_user_sees_their_own_use_of_their_own_limits(start_console):
    limits = [
        Limit("Gmail.ListEmails", calls=4, total={"n_emails": 1500}),
        Limit("Slack.*", calls=9, users=[BOB]),
    ]
    console = start_console(limits=limits)
    console.converse("Read my mail.").step("Gmail.ListEmails", {"n_emails": 20})
    ann, bob, admin = map(console.client, (ANN, BOB, ADMIN))

    assert "Calls 1 of 4 n_emails 20 of 1,500" in ann.read("/permissions")
    assert "Slack" not in ann.read("/permissions")
    assert "Calls 0 of 4" in bob.read("/permissions")
    assert f"For {BOB}" in admin.read("/permissions")
    assert "Calls 1 of 4" in admin.read(f"/permissions?user={ANN}")
