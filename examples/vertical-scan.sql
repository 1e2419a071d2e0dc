-- One source tries many ports on one host.
SELECT srcip, dstip, count(DISTINCT dstport) AS ports, min(event_time) AS first_seen
FROM t
GROUP BY srcip, dstip
HAVING count(DISTINCT dstport) >= 20
ORDER BY ports DESC, srcip
