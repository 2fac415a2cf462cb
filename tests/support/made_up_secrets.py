"""Made-up secrets, built at run time so that no file holds one. Equal seeds give equal secrets."""

import random
import string
from typing import NamedTuple

ALNUM = string.ascii_letters + string.digits
URL_SAFE = ALNUM + "_-"
BASE64 = ALNUM + "+/"
HEX = "0123456789abcdef"
CAPITALS = string.ascii_uppercase + string.digits


class Token(NamedTuple):
    family: str
    prefix: str  # stays readable
    secret: str

    @property
    def text(self) -> str:
        return self.prefix + self.secret


def filler(length: int, alphabet: str = ALNUM, seed: int = 0) -> str:
    return "".join(random.Random(f"{seed} {length} {alphabet}").choices(alphabet, k=length))


def github_token(seed: int = 0) -> str:
    """Masks to "ghp_***REDACTED***", family "GitHub token"."""
    return "ghp_" + filler(36, seed=seed)


def aws_key_id(seed: int = 0) -> str:
    return "AKIA" + filler(16, CAPITALS, seed)


def aws_secret_key(seed: int = 0) -> str:
    return filler(40, BASE64, seed)


def jwt(seed: int = 0) -> str:
    header, claims, signature = (filler(length, URL_SAFE, seed) for length in (33, 400, 43))
    return f"eyJ{header}.eyJ{claims}.{signature}"


def key_lines(seed: int = 0) -> list[str]:
    return [*(filler(64, BASE64, seed + line) for line in range(5)), filler(10, seed=seed) + "=="]


def pem_line(edge: str, kind: str = "RSA PRIVATE KEY") -> str:
    return f"-----{edge} {kind}-----"


def private_key(kind: str = "RSA PRIVATE KEY", seed: int = 0) -> str:
    return "\n".join([pem_line("BEGIN", kind), *key_lines(seed), pem_line("END", kind)])


def prefixed_tokens(seed: int = 0) -> list[Token]:
    """One token for each prefix of each family, at the shortest documented length."""

    def fill(length: int, alphabet: str = ALNUM) -> str:
        return filler(length, alphabet, seed)

    def safe(length: int) -> str:
        return fill(length, URL_SAFE)

    def hexed(length: int) -> str:
        return fill(length, HEX)

    slack_hooks = " ".join(f"hooks.slack.com/{p}/" for p in ("services", "workflows", "triggers"))
    shapes = [
        ("Gardener access token", "gmcp_", safe(43)),
        ("Gardener devices key", "gmcpkey_", fill(56)),
        ("Anthropic API key", "sk-ant-api03-", safe(93) + "AA"),
        ("Anthropic admin key", "sk-ant-admin01-", safe(93) + "AA"),
        ("Anthropic login token", "sk-ant-oat01- sk-ant-ort01- sk-ant-sid01-", safe(40)),
        ("OpenAI API key", "sk-proj- sk-svcacct- sk-admin-", safe(20) + "T3BlbkFJ" + safe(20)),
        ("OpenAI API key", "sk-", fill(20) + "T3BlbkFJ" + fill(20)),
        ("OpenRouter API key", "sk-or-v1-", hexed(64)),
        ("sk- API key", "sk-", hexed(32)),
        ("sk- API key", "sk-", fill(48)),
        ("Kimi API key", "sk-kimi-", safe(48)),
        ("GitHub token", "ghp_ gho_ ghu_ ghr_ ghs_", fill(36)),
        ("GitHub token", "ghs_", "123456_" + jwt(seed)),
        ("GitHub fine-grained token", "github_pat_", f"{fill(22)}_{fill(59)}"),
        ("GitLab token", "glpat- glrt- gldt- glft- glffct- glsoat- glcbt-", safe(20)),
        ("GitLab token", "glimt- glptt- glagent- gloas-", safe(20)),
        ("GitLab token", "glpat-", f"{safe(27)}.01.{fill(9)}"),
        ("AWS key id", "AKIA ASIA ABIA ACCA A3TX", fill(16, CAPITALS)),
        ("AWS Bedrock key", "ABSK", fill(109, BASE64)),
        ("AWS Bedrock key", "bedrock-api-key-", fill(200, BASE64)),
        ("Slack token", "xoxb- xoxa- xoxp- xoxr- xoxs- xoxe- xoxo- xoxc-", f"1234-{fill(15)}"),
        ("Slack app token", "xapp-", f"1-{fill(18)}"),
        ("Slack webhook", slack_hooks, f"T{fill(8, CAPITALS)}/B{fill(8, CAPITALS)}/{fill(24)}"),
        ("Google API key", "AIza", safe(35)),
        ("Google API key", "AIza", safe(34) + "-"),
        ("Gemini API key", "AQ.", safe(50)),
        ("npm token", "npm_", fill(36)),
        ("JWT", "eyJ", jwt(seed)[3:]),
        ("Hugging Face token", "hf_ api_org_", fill(34, string.ascii_letters)),
        ("Stripe key", "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_", fill(10)),
        ("PyPI token", "pypi-", "AgEIcHlwaS5vcmc" + safe(50)),
        ("Azure client secret", "abc8Q~", fill(31, URL_SAFE + "~")),
        ("Perplexity API key", "pplx-", fill(48)),
        ("SendGrid API key", "SG.", f"{safe(22)}.{safe(43)}"),
        ("Twilio API key", "SK", hexed(32)),
        ("DigitalOcean token", "dop_v1_ doo_v1_ dor_v1_", hexed(64)),
        ("Databricks token", "dapi", hexed(32)),
        ("Vault token", "hvs.", safe(90)),
        ("Vault token", "hvb.", safe(138)),
        ("Terraform Cloud token", fill(14) + ".atlasv1.", safe(60)),
        ("1Password service account token", "ops_", "eyJ" + fill(247, BASE64)),
        ("age secret key", "AGE-SECRET-KEY-1", fill(58, CAPITALS)),
        ("Notion token", "ntn_", fill(11, string.digits) + fill(35)),
        ("Linear API key", "lin_api_", fill(40)),
        ("Shopify token", "shpat_ shpca_ shppa_ shpss_", hexed(32)),
        ("RubyGems API key", "rubygems_", hexed(48)),
        ("Doppler token", "dp.pt.", fill(43)),
        ("Pulumi token", "pul-", hexed(40)),
        ("Fly.io token", "fo1_", safe(43)),
        ("Fly.io token", "fm2_", fill(100, BASE64)),
        ("Heroku API key", "HRKU-", "AA" + safe(58)),
        ("Grafana token", "glc_", fill(32, BASE64)),
        ("Grafana token", "glsa_", f"{fill(32)}_{hexed(8)}"),
        ("Sentry token", "sntryu_", hexed(64)),
        ("Sentry token", "sntrys_", f"eyJ{fill(80, BASE64)}=_{fill(43, BASE64)}"),
        ("Postman API key", "PMAK-", f"{hexed(24)}-{hexed(34)}"),
        ("PlanetScale token", "pscale_tkn_ pscale_pw_", safe(32)),
        ("Groq API key", "gsk_", fill(52)),
        ("xAI API key", "xai-", safe(70)),
        ("Cerebras API key", "csk-", fill(48)),
        ("NVIDIA API key", "nvapi-", safe(60)),
        ("Replicate token", "r8_", fill(37)),
        ("LangSmith API key", "lsv2_pt_ lsv2_sk_", f"{hexed(32)}_{hexed(10)}"),
        ("Pinecone API key", "pcsk_", f"{fill(5)}_{fill(63)}"),
        ("Supabase key", "sbp_", hexed(40)),
        ("Supabase key", "sb_secret_", safe(31)),
        ("Vercel token", "vcp_ vck_ vca_ vcr_ vci_", safe(56)),
        ("Docker Hub token", "dckr_pat_", safe(27)),
        ("Docker Hub token", "dckr_oat_", safe(32)),
        ("Tailscale key", "tskey-api- tskey-auth- tskey-client-", safe(20)),
    ]
    return [
        Token(family, prefix, secret)
        for family, prefixes, secret in shapes
        for prefix in prefixes.split()
    ]
