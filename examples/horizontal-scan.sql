-- One source tries one port on many hosts.
SELECT srcip, dstport, count(DISTINCT dstip) AS hosts, min(event_time) AS first_seen
FROM t
GROUP BY srcip, dstport
HAVING count(DISTINCT dstip) >= 20
ORDER BY hosts DESC, srcip
