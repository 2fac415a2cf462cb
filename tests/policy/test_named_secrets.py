"""In observed text, a literal value given to a secret's name is masked."""

import json
import random
import uuid

import pytest

from gardener_mcp.policy.secrets import REDACTED, mask, mask_observed, mask_observed_json
from support.made_up_secrets import BASE64, HEX, URL_SAFE, filler, github_token

# "§" is where the secret stands. These places take any password, even a plain word.
PASSWORD_FORMS = r"""
DB_PASSWORD=§
export PGPASSWORD="§" && psql
MYSQL_PWD=§ mysql -u root
SMTP_PASS='§'
DB_PASSWORD_PROD=§
docker run -e POSTGRES_PASSWORD=§ -p 5432:5432 postgres
      - MYSQL_ROOT_PASSWORD=§
POSTGRES_PASSWORD: §
  password: §
  password: "§" # rotate
password = §
password = '§'
spring.datasource.password=§
java -Djavax.net.ssl.keyStorePassword=§ -jar app.jar
$env:DB_PASSWORD = "§"
set DB_PASSWORD=§
setx DB_PASSWORD "§"
set -gx DB_PASSWORD §
ENV DB_PASSWORD §
DB_PASSWORD ?= §
${DB_PASSWORD:-§}
{"user": "ada", "password": "§"}
{'passwd':'§'}
connect(host="db", password="§")
const dbPassword = `§`;
password := "§"
var password string = "§"
password: str = "§"
let password: &str = "§";
char password[] = "§";
#define WIFI_PASSWORD "§"
'password' => '§',
:password => "§"
config["password"] = "§"
source.setPassword("§");
const password = process.env.DB_PASSWORD || "§";
<password>§</password>
<add key="DbPassword" value="§" />
{"name": "DB_PASSWORD", "value": "§"}
- name: DB_PASSWORD⏎  value: §⏎- name: PORT
password: |⏎  §⏎user: ada
Server=db;User Id=sa;Password=§;Encrypt=true
Driver={ODBC};Uid=sa;Pwd=§;Initial Catalog=shop
host=db user=app password=§ dbname=shop
jdbc:postgresql://db/shop?user=app&password=§&ssl=true
app:§@tcp(db:3306)/shop
sqlplus scott/§@orcl
jdbc:oracle:thin:scott/§@db:1521
curl -d 'user=ada&password=§' example.com
tool --password=§ run
tool --db-password § --verbose
tool --passphrase '§' file
["tool", "--password", "§"]
keytool -list -storepass §
helm install db --set auth.rootPassword=§
kubectl create secret generic db --from-literal=password=§
sshpass -p § ssh ada@host
sshpass -p'§' scp a b
mysql -u root -p§ shop
mysqldump -h db \⏎  -p"§" shop
docker login -u ada -p § registry.example.com
az login --service-principal -u app -p §
redis-cli -h cache -a § ping
mongosh -u ada -p § shop
sqlcmd -S db -U sa -P §
ldapsearch -x -D cn=admin -w §
unzip -P § a.zip
7z x -p§ a.7z
ssh-keygen -t ed25519 -N '§'
openssl pkcs12 -export -passout pass:§
smbclient //host/share -U ada%§
http -a ada:§ example.com
htpasswd -bc users ada §
htpasswd -nb ada §
echo § | sudo -S ls
echo "§" | docker login -u ada --password-stdin
echo 'ada:§' | chpasswd
ConvertTo-SecureString "§" -AsPlainText -Force
CREATE USER ada IDENTIFIED BY '§';
ALTER ROLE ada WITH LOGIN PASSWORD '§';
machine example.com login ada password §
requirepass §
SET PASSWORD FOR ada = '§';
passwords: ["§"]
"password":⏎  "§"
requests.get(url, auth=("ada", "§"))
smtp.login("ada@example.com", "§")
"""
# These need a digit or a symbol, to tell the password from a word or a variable.
MIXED_PASSWORD_FORMS = r"""
The password is §. Try it.
the password for root is §
Log in with password: § and tell me
**Password:** `§`
数据库password：§请保管
define('DB_PASSWORD', '§');
os.getenv("DB_PASSWORD", "§")
if password == "§":
{user: ada, password: §}
auth: { user: 'ada', pass: '§' }
"""
KEY_FORMS = r"""
api_key: §
API_KEY=§
OPENAI_KEY=§
API_KEY_STAGING=§
TOKEN_GITHUB=§
SECRET_KEY_BASE=§
AZURE_DEVOPS_PAT=§
token = "§"
token: §
apiKey: '§',
"client_secret": "§"
"auth": "§"
client-key-data: §
PrivateKey = §
//registry.example.com/:_authToken=§
npm config set _authToken §
aws configure set aws_session_token §
ngrok config add-authtoken §
gh secret set DEPLOY --body "§"
tool --token § status
tool --api-key=§
My API key is §
API Key: §
x-api-key: §
curl -H "X-Auth-Token: §" example.com
curl -H 'PRIVATE-TOKEN: §' example.com
Ocp-Apim-Subscription-Key: §
req.Header.Set("X-Api-Key", "§")
Authorization: §
curl --oauth2-bearer § example.com
{"Authorization": "SSWS §"}
Cookie: theme=dark; session=§; lang=en
Set-Cookie: id=§; Path=/; Max-Age=31536000; HttpOnly
curl -b 'sid=§' example.com
https://example.com/v1?api_key=§&page=2
https://example.com/maps?q=x&key=§
https://example.com/cb#access_token=§&state=1
https://example.com/blob?sv=2024&sig=§
[![badge](https://example.com/b.svg?token=§)](https://example.com)
next=%2Fapi%3Ftoken%3D§
AccountName=shop;AccountKey=§;EndpointSuffix=core.example.net
SharedAccessKeyName=root;SharedAccessKey=§
"""
HARMLESS = r"""
password = os.environ["X"]
password = os.getenv("DB_PASSWORD")
password = getpass.getpass("Password: ")
password = input("Password:") + "!"
password = settings.db_password
password = new_password
password=password
connect(user=user, password=secret_value, token=token)
self.api_key = api_key
const token = await getToken();
const apiKey = process.env.API_KEY;
token = tokens[0]
token = base64.b64encode(raw)
password: hashedPassword,
password: str
password: Optional[str] = None
password: SecretStr
APIKey: VendorAPIKey,
private_key: SSHPrivateKeyTypes,
private_key: ed25519.Ed25519PrivateKey
password = base64.b16encode(data[8:])
self._client_key = keyfile
META_KEY = "io.modelcontextprotocol/serverInfo"
a library identified by 'libc'
via the --username and --password options
apiKey?: string;
secret: Uint8Array
password: z.string().min(8),
password: ${{ secrets.X }}
password: "{{ vault_db_password }}"
password: !secret db_password
password = var.db_password
DB_PASSWORD=$PASSWORD
DB_PASSWORD="${DB_PASSWORD}"
DB_PASSWORD=$(cat /run/secrets/db)
DB_PASSWORD=`pass show db`
DB_PASSWORD=%DB_PASSWORD%
DB_PASSWORD=⏎DB_USER=ada1
DB_PASSWORD=""
DB_PASSWORD=changeme
DB_PASSWORD=********
API_KEY=<your key>
API_KEY=your-api-key-here
API_KEY=YOUR_API_KEY
API_KEY=sk-...
API_KEY=xxxxxxxx
API_KEY=op://vault/item/key
PASSWORD_FILE=/run/secrets/db1
PRIVATE_KEY=~/.ssh/id_ed25519
GOOGLE_APPLICATION_CREDENTIALS=keys/service-2.json
PWD=/home/ada/app2
secretName: tls-cert-2024
existingSecret: db-credentials
token_url: https://example.com/oauth2/token
token_type: bearer
id-token: write
secrets: inherit
credentials: "include"
use_password = true
password: null
password_min_length = 12
max_tokens=4096
MAX_TOKEN=4096
token: 128000
tokenizer = "cl100k_base"
eos_token = "</s>"
key: value
primary_key=True
cache_key = "user:42:profile"
{"key": "Enter", "pass": "#F44336"}
--- PASS: TestLogin2 (0.00s)
pass: 12, fail: 0
FIRST_PASS=1
"password": "Password is required"
["password", "username", "token"]
"SELECT 1 WHERE password='" + given + "'"
grep -r "password=" src
f"password={password}"
UPDATE users SET password = ? WHERE id = :id
src/auth/token.py:12: error
the token: it expires
The password is wrong, and the secret is that nobody knows.
Error: invalid password: authentication failed for user
SyntaxError: Unexpected token: identifier
Use the --password option or --token flag instead.
tool --password-stdin --token-file token.txt --no-password shop
tool --token "$TOKEN" --password <password>
mkdir -p x
if not password:⏎    raise ValueError("empty")
password:⏎  "type": "string"
mysql -u root -p shop
mysql -P3306 shop && mkdir -pv x
docker login && docker run -p 8080:80 image
ssh -p 2222 host
sshpass -p "$PASSWORD" ssh host
Authorization: Bearer $TOKEN
Authorization: required
Cookie: theme=dark; session=<id>
"""
PLAIN_WORD = "marmalade"
PASSWORDS = [filler(6) + "7q", f"{filler(5)}@{filler(3)}#9!", PLAIN_WORD + "2"]
KEYS = [filler(32), filler(32, HEX), "k" + filler(40, URL_SAFE), filler(42, BASE64) + "7=="]


def lines(block):
    return [line.replace("⏎", "\n") for line in block.strip("\n").splitlines()]


def assert_masked(form, secret):
    expected = form.replace("§", REDACTED)
    assert mask_observed(form.replace("§", secret)).text == expected
    assert mask_observed(expected) == (expected, ())


@pytest.mark.parametrize("form", lines(PASSWORD_FORMS))
def test_a_password_is_masked(form):
    for password in [*PASSWORDS, PLAIN_WORD, filler(8, "123456789")]:
        if "@" not in password or "§@" not in form:
            assert_masked(form, password)


@pytest.mark.parametrize("form", lines(MIXED_PASSWORD_FORMS))
def test_a_password_among_words_is_masked(form):
    for password in PASSWORDS:
        assert_masked(form, password)


@pytest.mark.parametrize("form", lines(KEY_FORMS))
def test_a_key_is_masked(form):
    for key in [*KEYS, str(uuid.UUID(filler(32, HEX)))]:
        assert_masked(form, key)


@pytest.mark.parametrize("form", lines(PASSWORD_FORMS + KEY_FORMS))
def test_a_secret_inside_a_json_string_is_masked_and_the_json_stays_whole(form):
    text = f"first\n{form}\nlast"
    masked = mask_observed(json.dumps(text.replace("§", KEYS[0]))).text
    assert json.loads(masked) == text.replace("§", REDACTED)


def test_masking_does_not_depend_on_lucky_filler():
    for seed in range(20):
        for form in lines(PASSWORD_FORMS + MIXED_PASSWORD_FORMS + KEY_FORMS):
            assert_masked(form, filler(23, seed=seed) + "4")


@pytest.mark.parametrize("secret", ["three plain words", 'a\\"b; c,d', "ä" + filler(900)])
def test_a_quoted_value_is_masked_whole(secret):
    assert_masked('password = "§" # ok', secret)


def test_a_token_that_stands_for_a_urls_user_is_masked():
    assert_masked("git clone https://§@example.com/a and ssh://git@example.com/b", KEYS[1])


@pytest.mark.parametrize("text", lines(HARMLESS))
def test_harmless_text_stays(text):
    assert mask_observed(text) == (text, ())


def test_hashes_and_ids_stay():
    commit, session = filler(40, HEX), uuid.UUID(filler(32, HEX))
    text = (
        f'Fix the token {commit}\ncommit: {commit}\n"sessionId": "{session}" password {commit[:7]}'
    )
    assert mask_observed(text) == (text, ())


def test_written_text_keeps_a_named_value():
    text = f"DB_PASSWORD={PASSWORDS[0]}"
    assert mask(text) == (text, ())
    assert mask_observed(text).families == ("password",)


def test_a_known_token_keeps_its_prefix_and_family():
    masked = mask_observed(f"GITHUB_TOKEN={github_token()}")
    assert masked == (f"GITHUB_TOKEN=ghp_{REDACTED}", ("GitHub token",))


def test_a_json_key_marks_its_value():
    value = {
        "password": "three plain words",
        "env": [{"API_KEY": KEYS[0]}],
        "token": github_token(),
    }
    value["command"] = f"sshpass -p {PASSWORDS[0]} ssh host"
    masked, families = mask_observed_json(value)
    assert masked == {
        "password": REDACTED,
        "env": [{"API_KEY": REDACTED}],
        "token": "ghp_" + REDACTED,
        "command": f"sshpass -p {REDACTED} ssh host",
    }
    assert families == ("password", "key or token", "GitHub token")
    assert mask_observed_json(masked) == (masked, ())


def test_json_without_a_secret_is_the_same_object():
    value = {"key": KEYS[0], "session": KEYS[1], "password": "$PASSWORD", "max_tokens": "4096"}
    assert mask_observed_json(value)[0] is value


def test_masking_any_mixture_twice_changes_nothing():
    rng = random.Random(0)
    pieces = lines(PASSWORD_FORMS + MIXED_PASSWORD_FORMS + KEY_FORMS + HARMLESS)
    for _ in range(2000):
        parts = [
            piece[: rng.randrange(80)] + rng.choice(" ;\n\"'=") for piece in rng.sample(pieces, 5)
        ]
        text = "".join(parts).replace("§", rng.choice([*PASSWORDS, *KEYS, REDACTED]))
        masked = mask_observed(text).text
        assert mask_observed(masked) == (masked, ())
        assert mask(masked) == (masked, ())


def test_text_that_gives_up_one_secret_in_each_pass_is_hidden_whole(monkeypatch):
    text = f"{github_token()} DB_PASSWORD={PASSWORDS[0]}"  # a pass for each of the two
    monkeypatch.setattr("gardener_mcp.policy.secrets._MOST_PASSES", 1)
    assert mask_observed(text).text == REDACTED


HOSTILE = [
    *("password=", "password=$", 'password="', "token", "key.", "secret: ", "pass ", "pwd=a1b2;"),
    *("mysql ", "mysql -p", "echo ", "Cookie: a=", "Cookie: a=b; ", "curl ", "a:", "\\", " ", "a"),
    *("Authorization:", "<password>", "user a ", "sshpass -p '", "-p ", "password='a b"),
]


@pytest.mark.slow
@pytest.mark.parametrize("piece", HOSTILE)
def test_hostile_text_is_masked_without_quadratic_time(piece):
    """At this size a quadratic search would not finish."""
    opening = "cookie @tcp( --password-stdin -p password="
    text = f"{opening}{piece * (100_000 // len(piece))}\nAPI_KEY={KEYS[0]}"
    assert mask_observed(text).text.endswith(f"API_KEY={REDACTED}")
