"""Emails and mailboxes.

1. `mime` (.eml, .mbox and .mht) or `outlook` (.msg) finds the headers, the body and the attachments.
2. `web` reads the body, and `Origin.inner` each attachment.
3. `letters` lays these out, alike for both.
"""
