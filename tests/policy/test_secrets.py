import base64
import json
import random
import uuid

import pytest

from gardener_mcp.policy.secret_rules import CONTEXT_RULES, PREFIX_RULES
from gardener_mcp.policy.secrets import REDACTED, mask, mask_json
from support import made_up_secrets
from support.made_up_secrets import HEX, filler, pem_line

TOKENS = made_up_secrets.prefixed_tokens()
OPAQUE = filler(32, made_up_secrets.URL_SAFE)
BASIC = base64.b64encode(b"ada:" + filler(20).encode()).decode()
SHORT_BASIC = base64.b64encode(b"ada:pw1").decode()
PASSWORD = filler(11)
AWS_ID, AWS_SECRET = made_up_secrets.aws_key_id(), made_up_secrets.aws_secret_key()
BEGIN, END = pem_line("BEGIN"), pem_line("END")

NEIGHBOURS = [
    ("", ""),
    ("The key is ", ". Keep it."),
    ("密钥是", "请保管"),
    ("clé", "é"),
    ("MY_KEY_", " "),
    ("first line\\n", "\\nnext line"),
    ("\\t", "\\r\\n"),
    ("\\u662f", "\\u8bf7"),
    ("?key%3D", "%26next"),
    ("?key%253D", "%2526next"),
    ("\x1b[32m", "\x1b[0m"),
    ("\x1b[1;38;5;208m", "\x1b[m"),
    ("\\u001b[0m", "\\u001b[K"),
    ("\x1b[01;31m\x1b[K", "\x1b[m"),
    ('{"key":"', '"}'),
    ("`", "`"),
    ("\ud800\x00🙂", "\udfff"),
]

# (family, text with @@ where the secret stands, secret)
IN_CONTEXT = [
    *(
        ("authorization header", text, OPAQUE)
        for text in [
            "Authorization: Bearer @@",
            "authorization:bearer @@.",
            "Proxy-Authorization: Token @@",
            '{"Authorization": "Bearer @@"}',
            '"{\\"Authorization\\": \\"Bearer @@\\"}"',
            "headers['Authorization'] = f'Bearer @@'",
            "req.Header.Set('Authorization', 'Bearer @@')",
            "'Authorization' => 'Bearer @@',",
            "HTTP_AUTHORIZATION=Bearer @@",
            "Authorization%3A%20Bearer%20@@%0A",
            "curl -H 'Authorization: Bearer @@' https://example.com",
            '{"name": "Authorization", "value": "Bearer @@"}',
        ]
    ),
    ("authorization header", "Authorization: Bearer @@", f"{filler(9)}%2F{OPAQUE}%3D{filler(5)}"),
    ("authorization header", "Authorization: Bearer @@|", f"17|{filler(40)}"),
    ("authorization header", '{"authorization": "Basic @@"}', BASIC),
    ("authorization header", "Authorization: Basic @@\r\n", SHORT_BASIC),
    *(
        ("AWS secret key", text, AWS_SECRET)
        for text in [
            "aws_secret_access_key = @@\n",
            'export AWS_SECRET_ACCESS_KEY="@@"',
            '{\\"SecretAccessKey\\": \\"@@\\"}',
            "aws configure set aws_secret_access_key @@",
            "AWS_SECRET=@@",
            "**Secret access key:** `@@`",
            "the secret key is @@.",
            "<SecretAccessKey>@@</SecretAccessKey>",
        ]
    ),
    ("Kimi API key", "MOONSHOT_API_KEY=sk-@@", f"{filler(20)}_{filler(27)}"),
    *(
        ("password in a URL", text, PASSWORD)
        for text in [
            "postgres://app:@@@db.internal:5432/app",
            "mongodb+srv://app:@@@cluster.example.net/?retry=true",
            "redis://:@@@localhost",
            "smtp://me@example.com:@@@[::1]:587",
            '"https:\\/\\/app:@@@example.com"',
            "连接amqp://app:@@@主机",
        ]
    ),
    ("password in a URL", "mysql://root:@@@db/shop, says a@example.com", "p@ss:w#rd?%21"),
    ("password in a URL", "mysql://root:@@@db", "123456"),
    ("password in a URL", "mysql://root:@@@db", "correct-horse-battery"),
    ("password in a URL", "https://ci:@@@example.com", filler(900)),
    *(
        ("curl password", text, PASSWORD)
        for text in [
            "curl -u ada:@@ https://example.com",
            "curl -sSu 'ada@example.com:@@' https://example.com",
            'curl "https://example.com?a=1&b=2" \\\n  --user "ada:@@"',
            "curl https://curl.se -A libcurl -u ada:@@",
            "curl.exe --user=ada:@@",
            "curl -uada:'@@'",
            "$(curl -u ada:@@)",
            '["curl", "-u", "ada:@@"]',
            '{"command": "curl -u \\"ada:@@\\" example.com"}',
            "curl --proxy-user ada:@@ -u bob:@@ example.com",
        ]
    ),
    ("curl password", "curl -u 'ada:@@' example.com", "two words; 1"),
]

ORDINARY = [
    "",
    f"commit {filler(40, HEX)} sha256:{filler(64, HEX)} {uuid.UUID(int=7**45)}",
    "npm_install npm_config_registry npm_package_dependencies_typescript_eslint_parser",
    f"task-{filler(32, HEX)} disk-{filler(48)} risk_test_{filler(24)} TASK{'0' * 32}",
    "sk-1234-fix-the-login-page-when-the-session-has-expired-again",
    "hf_hub_download ghp_your_personal_access_token_goes_right_here xoxb-your-slack-bot-token-here",
    "glm::highp_mat4x4_with_a_very_long_and_descriptive_name2",
    "Authorization: Bearer $TOKEN",
    "Authorization: Bearer ${GITHUB_PERSONAL_ACCESS_TOKEN}",
    "Authorization: Bearer <your-token>",
    "Authorization: Bearer YOUR_PERSONAL_ACCESS_TOKEN",
    "Authorization: Bearer your-access-token-here",
    "Authorization: Bearer process.env.GITHUB_TOKEN",
    '{"Authorization": f"Bearer {self.credentials.access_token}"}',
    "Authorization: Basic authentication is off; Bearer authentication/authorization is on",
    "postgres://user:${PASSWORD}@db postgres://user:$PGPASSWORD@db postgres://user:password@db",
    "https://{user}:{password}@host https://%s:%s@host https://u:<pw>@host https://u:****@host",
    "https://x-access-token:${{secrets.TOKEN}}@example.com https://u:$(cat pw)@host",
    "http://localhost:8080/@scope/pkg http://localhost:3000?email=ada@example.com",
    "见http://localhost:8080联系ada@example.com ssh://git@example.com:22/repo git@example.com:a/b",
    "docker://node:20@sha256:" + filler(64, HEX),
    "docker run -u 1000:1000 image; docker exec -u www-data:www-data web ls",
    "docker run curlimages/curl -u 1000:1000",
    "curl example.com && docker run -u app:app image",
    "curl example.com\ndocker run -u app:app image",
    'curl -u "$USER:$PASSWORD" -u user:password --user-agent bot:1 --url http://example.com',
    'curl -u "ada:${API_TOKEN}" "example.com?at=$(date -u +%H:%M)"',
    "curl -u ada:$(pass show ci) example.com",
    "aws_secret_access_key = os.environ['AWS_SECRET_ACCESS_KEY']",
    "secret_key: /home/ada/projects/backend/config/keys/production",
    f'if text.startswith("{BEGIN}") and text.endswith("{END}"): return parse(text)',
    f'pem = "{BEGIN}\\n" + base64EncodedKeyMaterial + "\\n{END}"',
    f"A key starts with {BEGIN} and, after many lines of base64, ends with {END}.",
    f"{BEGIN}\n...\n{END}",
    made_up_secrets.private_key("PUBLIC KEY"),
    made_up_secrets.private_key("CERTIFICATE"),
]


def by_prefix(token: made_up_secrets.Token) -> str:
    return token.prefix


def test_every_family_has_an_example():
    examples = {token.family for token in TOKENS} | {case[0] for case in IN_CONTEXT}
    assert {rule.family for rule in PREFIX_RULES + CONTEXT_RULES} == examples | {"private key"}


@pytest.mark.parametrize("token", TOKENS, ids=by_prefix)
def test_a_token_keeps_its_prefix_whatever_touches_it(token):
    for before, after in NEIGHBOURS:
        masked = mask(before + token.text + after)
        assert masked.text == before + token.prefix + REDACTED + after
        assert masked.families[0] == token.family
        assert mask(masked.text) == (masked.text, ())


def test_masking_does_not_depend_on_lucky_filler():
    for seed in range(1, 100):
        for token in made_up_secrets.prefixed_tokens(seed):
            assert mask(token.text).text == token.prefix + REDACTED


def test_a_longer_token_leaves_no_tail():
    for token in TOKENS:
        assert mask(f"{token.text}Z9Z9Z9Z9 next").text == f"{token.prefix}{REDACTED} next"


@pytest.mark.parametrize(("family", "text", "secret"), IN_CONTEXT, ids=range(len(IN_CONTEXT)))
def test_a_secret_known_by_its_context(family, text, secret):
    expected = text.replace("@@", REDACTED)
    assert mask(text.replace("@@", secret)) == (expected, (family,))
    assert mask(expected) == (expected, ())


@pytest.mark.parametrize(
    "text", ["{id},{secret}", "{id}\\n{secret}", "s3://{id}:{secret}@bucket", "{secret} for {id}"]
)
def test_an_aws_secret_beside_its_id(text):
    for seed in range(200):
        masked = mask(text.format(id=AWS_ID, secret=made_up_secrets.aws_secret_key(seed)))
        assert masked.text == text.format(id="AKIA" + REDACTED, secret=REDACTED)
        assert "AWS secret key" in masked.families


def test_a_commit_hash_beside_an_aws_id_stays():
    commit = filler(40, HEX)
    assert mask(f"{AWS_ID} leaked in {commit}").text == f"AKIA{REDACTED} leaked in {commit}"


@pytest.mark.parametrize(
    "kind", ["PRIVATE KEY", "EC PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"]
)
def test_a_private_key_keeps_only_its_first_and_last_line(kind):
    expected = f"a\n{pem_line('BEGIN', kind)}{REDACTED}{pem_line('END', kind)}\nb"
    assert mask(f"a\n{made_up_secrets.private_key(kind)}\nb") == (expected, ("private key",))
    assert mask(expected) == (expected, ())


@pytest.mark.parametrize("ending", [[END], []], ids=["whole", "cut off"])
@pytest.mark.parametrize(
    "fields",
    [[], ["Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,0A1B", ""], ["Version: GnuPG v2", ""]],
)
@pytest.mark.parametrize(
    "joint", ["\n", "\r\n", "\\n", "\\\\n", "\n    ", "\n+", "\n> ", '\\n" +\n  "', "\n    12→"]
)
def test_a_private_key_is_masked_however_its_lines_are_written(joint, fields, ending):
    masked = mask(
        joint.join([BEGIN, *fields, *made_up_secrets.key_lines(), *ending]) + "\n\nWhy is that?"
    )
    assert masked.text == f"{BEGIN}{REDACTED}{''.join(ending)}\n\nWhy is that?"


def test_a_private_key_in_a_log_is_masked_up_to_its_end():
    text = "\n".join(f"app.log: {line}" for line in made_up_secrets.private_key().splitlines())
    assert mask(text).text == f"app.log: {BEGIN}{REDACTED}{END}"


def test_json_text_stays_json():
    document = {
        "key": made_up_secrets.private_key(),
        "log": f"a\n{made_up_secrets.github_token()}\n",
    }
    assert json.loads(mask(json.dumps(document)).text) == {
        "key": BEGIN + REDACTED + END,
        "log": f"a\nghp_{REDACTED}\n",
    }


def test_families_are_named_once_in_order():
    text = f"{AWS_ID} {made_up_secrets.github_token(1)} {made_up_secrets.github_token(2)}"
    assert mask(text).families == ("AWS key id", "GitHub token")


def test_overlapping_findings_become_one():
    masked = mask(f"https://ci:{made_up_secrets.github_token()}@example.com")
    assert masked == (f"https://ci:{REDACTED}@example.com", ("password in a URL", "GitHub token"))


def test_the_marker_shields_no_secret():
    assert mask(f"https://ci:{REDACTED}{PASSWORD}@host").text == f"https://ci:{REDACTED}@host"


@pytest.mark.parametrize("text", ORDINARY, ids=range(len(ORDINARY)))
def test_ordinary_text_survives(text):
    assert mask(text) == (text, ())


def test_a_base64_image_survives():
    image = random.Random(0).randbytes(1_000_000)
    for encoded in (base64.b64encode(image), base64.encodebytes(image)):
        assert mask("data:image/png;base64," + encoded.decode()).families == ()


def test_any_mixture_is_masked_for_good():
    rng = random.Random(0)
    pieces = [token.text for token in TOKENS] + ORDINARY + [BEGIN, END, REDACTED, AWS_SECRET]
    pieces += [text.replace("@@", secret) for _, text, secret in IN_CONTEXT]
    others = made_up_secrets.prefixed_tokens(seed=1)
    for _ in range(1500):
        token = rng.choice(others)
        parts = [rng.choice(pieces) + rng.choice(["", " ", "_", "/", "\\n"]) for _ in range(4)]
        parts.insert(rng.randrange(5), f" {token.text} ")
        masked = mask("".join(parts)).text
        assert token.secret[-10:] not in masked
        assert mask(masked) == (masked, ())


def test_json_without_secrets_is_the_same_object():
    value = {"a": [1, 2.5, None, True, {"Authorization": "Bearer $TOKEN"}], "b": "text"}
    masked, families = mask_json(value)
    assert masked is value
    assert families == ()


def test_json_strings_and_keys_are_masked_in_a_copy():
    token, hidden = made_up_secrets.github_token(), "ghp_" + REDACTED
    value = {"list": [1, {"deep": token}], token: None}
    assert mask_json(value) == ({"list": [1, {"deep": hidden}], hidden: None}, ("GitHub token",))
    assert value == {"list": [1, {"deep": token}], token: None}
    assert mask_json(token) == (hidden, ("GitHub token",))


@pytest.mark.parametrize(
    ("key", "kept", "secret"),
    [
        ("Authorization", "Bearer ", "x" * 24),
        ("authorization", "Basic ", BASIC),
        ("aws_secret_access_key", "", AWS_SECRET),
        ("SecretAccessKey", "", AWS_SECRET),
    ],
    ids=["bearer", "basic", "aws", "aws camel case"],
)
def test_a_json_key_can_mark_its_value_as_secret(key, kept, secret):
    assert mask_json({"other": kept + secret})[1] == ()
    assert mask_json({key: kept + secret})[0] == {key: kept + REDACTED}
    assert mask_json({key: [kept + secret]})[0] == {key: [kept + REDACTED]}
    assert mask_json({key: kept + REDACTED})[1] == ()


def test_json_keys_that_mask_alike_keep_their_values():
    hidden = "ghp_" + REDACTED
    value = {
        f"{hidden} (3)": 0,
        made_up_secrets.github_token(1): 1,
        made_up_secrets.github_token(2): 2,
        hidden: 3,
    }
    masked, _ = mask_json(value)
    assert list(masked.values()) == [0, 1, 2, 3]
    assert all(key.startswith(hidden) for key in masked)
