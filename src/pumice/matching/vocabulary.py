"""The words of security logs, by concept. There is no table for any product or schema.

A line reads `concept: other words for it`. `a+b:` gives words that say both. A compound such as `useragent` also
stands for its parts in a row, however they are separated. Plurals and words run together need no entry.
"""

# Which end of an exchange a field is about.
_SIDES = """
source: src orig originator origin client cli initiator initiating caller calling sender from attacker requester
source: requestor local
actor: subject acting
destination: dst dest resp responder server srv target tgt victim recipient rcpt to remote peer
observer: device dvc dev sensor appliance firewall fw gateway reporter reporting probe
"""

# These mean a side only beside an amount or a way in: what goes out is the source's, an inbound interface faces it.
_FLOWS = """
in: inbound ingress incoming input
out: outbound egress outgoing output
sent: send snd tx transmitted upload uploaded toserver c2s cs fwd forward
received: receive receipt rcvd recv rcv rx download downloaded toclient s2c sc bwd backward
"""

# What a field holds.
_ATTRIBUTES = """
ip: ipaddress ipaddr ipv4 ipv6 ip4 ip6 networkaddress
address: addr adr
port: pt prt
mac: macaddress macaddr hwaddr hardwareaddress physicaladdress ether ethernet eth l2addr
host: hostname computer machine workstation endpoint node asset fqdn
domain: dom dnsdomain realm
domain+windows: ntdomain
domain+tls: sni
email: mail emailaddress emailaddr mailaddress mailbox upn principalname
url: uri link href
path: filepath folder directory dir fullpath
path+current: cwd pwd
path+process: image exe executable binary
commandline: cmdline cmd command cmdl
arguments: args argv arg argument parameter param
useragent: ua clientapplication
referrer: referer refer
method: verb
cookie:
query: qry question qname rrname querystring
answer: rdata
time: timestamp ts datetime when epoch tstamp occurred published generated logged
date: day
time+modified: mtime
time+created: ctime
time+accessed: atime
timezone: tz utcoffset
duration: dur elapsed timetaken latency age rtt
bytes: byte octet volume
size: length len sz
packets: packet pkt
count: cnt hits occurrences times repeat
protocol:
protocol+transport: transport proto iana ipprotocol
direction: directionality
action: act activity operation op disposition verdict decision
outcome: result success succeeded
status: stat
state:
status+response: rcode returncode responsecode replycode
reason: cause why
severity: sev priority pri prio criticality urgency
level: lvl
score: rating
confidence: certainty
message: msg text summary
description: desc descr
hash: digest checksum fingerprint thumbprint
md5:
sha1:
sha256: sha2
sha512:
imphash:
ja3:
ja3s:
version: ver vers
revision: rev
country: cntry ctry nation
city: town
region: province
continent:
postcode: postalcode zip zipcode postal
latitude: lat
longitude: lon long lng
isp: carrier
vendor: manufacturer company publisher maker
cipher: ciphersuite
curve:
serial: serialnumber sn
issuer:
flags: flag
ttl: timetolive
vlan:
extension: ext suffix
mime: mimetype contenttype mediatype
permission: perm privilege priv rights
facility:
tag: label keyword
phone: telephone mobile
password: passwd
name: nm title displayname caption
id: identifier ident uid
guid: uuid
code:
number: num no nr
type: kind
category: cat class classification
value: val
id+process: pid
id+process+parent: ppid
id+transaction: transid
id+thread: tid
id+group: gid
id+user: sid auid euid
id+file: inode fuid
id+cloud: arn
number+autonomous: asn
id+vulnerability: cve
"""

# What a field is about.
_SUBJECTS = """
user: usr username principal identity who employee
account: acct acc
group: grp
role:
process: proc ps program prog
thread:
file: fileinfo attachment document
module: dll library driver
registry: reg
key:
service: svc
application: app appl l7
rule: policy pol signature sig acl filter ruleset
threat: attack malware virus exploit
vulnerability: vuln
risk:
interface: intf iface ifname if nic adapter
zone:
session: sess
logon: login signin
authentication: auth authn
credential: cred
transaction: txn trx
correlation: trace
organization: org organisation customer tenant
autonomous: autonomoussystem as
os: operatingsystem platform
browser:
product: software sw
hardware: hw
provider:
channel:
agent: collector
certificate: cert x509
resource: object obj
container: pod
instance: vm
bucket:
database: db
task: job
error: err failure fail fault
integrity:
icmp:
tunnel: vpn
body: payload content
"""

# These make a field a different one: a name that has one seldom matches a name without.
_QUALIFIERS = """
parent:
parent+process: initiatingprocess actingprocess creatorprocess callerprocess
translated: nat xlate xlated trans tran mapped postnat natted
old: previous prev former prior
forwarded: xff xforwardedfor forwardedfor
"""

# Said alone, these are times.
_MOMENTS = """
start: started begin began first firstseen notbefore validfrom
end: ended stop finish finished last lastseen notafter expiry expiration expires validto
created: create creation
modified: modification modify updated update changed lastmodified
accessed: lastaccessed
ingested: ingest ingestion indexed processed
"""

# Headings under which one schema files a field and another does not.
_SETTINGS = """
event: evt ev log record entry audit
alert: alarm finding detection incident
network: net traffic
connection: conn flow
http: web www
request: req
response: reply res rsp
dns: rr
tls: ssl
tcp:
transport: l4
geo: location loc geolocation geoip geographical geographic
cloud: aws azure gcp
api:
windows: nt win winlog
syslog:
original: full raw unparsed
current: working
total: sum
external: public
"""

_FILLERS = """
the of for by a an and is at on per with info information data metadata meta context ctx detail details properties
attributes attrs fields field column col system sys utc gmt all string str iso ms msec sec seconds milliseconds security
"""

# How well one concept stands in for another.
_KINSHIP = """
.9 ip address, host domain, id guid, bytes size, host address
.8 status state, region state
.8 time date, severity level, outcome status, type category, message description, user account, id code, start created
.7 id number, code number, hash md5, hash sha1, hash sha256, hash sha512, commandline arguments
.7 service application, rule threat, session connection, session logon, logon authentication, count number
.6 host ip, action outcome, action type, rule alert, threat alert, url path, name path, email address, code type
.6 service protocol, severity risk, name description, reason message, reason description, session transaction
.5 mac address, action status, severity score, level score, group role, role permission, group permission, name email
.5 application process, application product, account organization, name message
.5 error status, error outcome, error reason, name domain, name type, name action, extension type, mime type
.5 event alert, network connection, threat vulnerability, outcome state, action method, resource file, provider product
.5 url query, url http, vendor organization, isp organization, country geo, module file, name organization
.4 request http, response http, event connection, name host, user email, user logon, host url, code status, name id
.4 protocol application, name commandline
"""

# Letters that mean something only when glued to a word (sport, dhost, fname) or set after a side (c-ip, orig_p).
PREFIXES = {"s": "source", "d": "destination", "f": "file", "a": "agent", "c": "source", "q": "query"}
LETTERS = {"h": "ip", "p": "port", "c": "source", "s": "source", "d": "destination"}


def _entries(table: str) -> list[tuple[tuple[str, ...], list[str]]]:
    lines = (line.split(":") for line in table.strip().splitlines())
    return [(tuple(concepts.split("+")), words.split()) for concepts, words in lines]


def _concepts(table: str) -> frozenset[str]:
    return frozenset(concepts[0] for concepts, _ in _entries(table))


_TABLES = (_SIDES, _FLOWS, _ATTRIBUTES, _SUBJECTS, _QUALIFIERS, _MOMENTS, _SETTINGS)
SIDES, FLOWS, ATTRIBUTES, SUBJECTS, QUALIFIERS, MOMENTS, SETTINGS = map(_concepts, _TABLES)
CONCEPTS = _concepts("\n".join(table.strip() for table in _TABLES))

MEANINGS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(_FILLERS.split(), ()),
    **{concept: (concept,) for concept in sorted(CONCEPTS)},
    **{word: concepts for table in _TABLES for concepts, words in _entries(table) for word in words},
}

KINSHIP: dict[tuple[str, ...], float] = {
    tuple(pair.split()[::way]): float(line.split()[0])
    for line in _KINSHIP.strip().splitlines()
    for pair in line.partition(" ")[2].split(",")
    for way in (1, -1)
}
