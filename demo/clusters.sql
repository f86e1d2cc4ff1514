\echo
\echo 'SELECT kmeans_label(v, 10) OVER () FROM images: ten clusters, found without the classes'
\timing on
CREATE TABLE clustered AS SELECT label, kmeans_label(v, 10) OVER () AS cluster FROM images;
\timing off

SELECT cluster, class, count(*), label FROM clustered JOIN classes USING (label)
GROUP BY cluster, class, label ORDER BY cluster \crosstabview cluster class count label
