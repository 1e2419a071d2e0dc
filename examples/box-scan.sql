-- One source tries several ports on each of several hosts.
WITH tried AS (SELECT srcip, dstip, count(DISTINCT dstport) AS ports FROM t GROUP BY srcip, dstip)
SELECT srcip, count(*) AS hosts, sum(ports) AS targets
FROM tried
WHERE ports >= 5
GROUP BY srcip
HAVING count(*) >= 5
ORDER BY targets DESC, srcip
