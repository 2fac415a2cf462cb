"""A small invented set of developer notes with queries. Written and labelled by a model."""

_NOTES = """
Backups are kept for 35 days and then deleted by the nightly cleanup job.
The staging database listens on port 6432 behind pgbouncer; production uses 5432.
Deploys go out through GitHub Actions when a tag is pushed. Never deploy on a Friday.
The login bug came from the session cookie: SameSite=Strict dropped it after the OAuth redirect.
We chose Postgres over MongoDB because orders need transactions.
Run the tests with pytest -x; the integration suite needs Docker and takes twelve minutes.
API keys are rotated every quarter. They live in Vault under secret/shop.
The checkout page was slow because of an N+1 query in load_cart_items; fixed with a join.
Priya reviews all billing changes. She is on leave during August.
Money is stored as integer cents. Floats caused rounding errors on invoices.
The mobile app crashes on Android 12 when the camera permission is denied.
Redis evicts sessions when memory is full; maxmemory is now 4 GB.
TLS certificates renew through certbot on the first of the month.
Use pnpm, not npm, in the web folder. The lock file breaks otherwise.
Webhooks from Stripe may arrive twice, so each handler must be idempotent.
Feature flags are read from LaunchDarkly at start-up and cached for a minute.
Logs go to Loki and are dropped after two weeks.
The search index is rebuilt on Sundays at 03:00 UTC.
Commit messages use the imperative mood and stay under 72 characters.
To roll back a release, run helm rollback shop and then clear the CDN.
Uploads over 25 MB are rejected by nginx with status 413.
The flaky test in test_orders.py depends on the time zone; freeze the clock.
Migrations must be backward compatible for one release: add the column first, drop it later.
Customer emails are sent by a Celery worker through Postmark.
The on-call engineer is paged by PagerDuty when the error rate passes 2 percent.
Clients are limited to 100 requests per minute and then get a 429.
Passwords are hashed with argon2id; bcrypt hashes are upgraded at the next sign-in.
The user prefers short answers and dislikes emoji in code comments.
Product photos are resized to 1200 pixels and converted to WebP.
The AWS bill doubled in May because of NAT gateway traffic.
Python 3.12 is required. Dependencies are pinned with uv lock.
A deadlock appears when refunds and payouts lock the ledger rows in different order.
Personal data must be erased within 30 days of a request, under the GDPR.
The office wifi password is on the whiteboard in the kitchen.
Translations are managed in Crowdin and pulled before every release.
The Docker image shrank from 1.2 GB to 180 MB with a multi-stage build.
"""
NOTES = _NOTES.strip().splitlines()

QUESTIONS = {
    "how long do we retain a backup?": "Backups",
    "which port does the staging db use": "6432",
    "how do we deploy?": "GitHub Actions",
    "how did we fix the login bug?": "SameSite",
    "why did we choose postgres": "MongoDB",
    "how long does the integration test suite take?": "pytest",
    "where are the API keys stored": "Vault",
    "why was checkout slow?": "N+1",
    "who has to approve a change to billing": "Priya",
    "what package manager for the web folder": "pnpm",
    "rollback procedure": "helm",
    "max upload size": "413",
    "what is the rate limit per client?": "429",
    "password hashing algorithm": "argon2id",
    "what caused the refund deadlock": "ledger",
    "which service sends our email": "Postmark",
    "when does the cert expire": "certbot",
    "android crash": "camera",
}
"""Each query, and a word that only its note holds."""

PARAPHRASES = {
    "how should currency amounts be represented?": "cents",
    "who gets woken up at night by an outage": "PagerDuty",
    "cloud hosting costs went up": "NAT",
    "localisation into other languages": "Crowdin",
    "privacy law on removing someone's information": "GDPR",
    "picture compression format": "WebP",
    "making containers smaller": "multi-stage",
    "duplicate payment notifications": "Stripe",
    "wireless internet access at work": "wifi",
    "HTTPS expiry": "certbot",
    "schema evolution rules": "Migrations",
    "undo a bad version": "helm",
}
"""These share no word with their note."""

NEVER_STORED = [
    "kafka lag",
    "how do we configure the kafka consumer?",
    "recipe for sourdough bread",
    "terraform state locking in azure",
    "what is the capital of Mongolia?",
    "graphql subscriptions",
    "how long does it take to train the recommendation model?",
    "rust borrow checker lifetimes",
    "best way to tune a guitar",
    "which printer driver works on the mainframe",
    "bluetooth headset pairing",
    "quantum chromodynamics",
]
