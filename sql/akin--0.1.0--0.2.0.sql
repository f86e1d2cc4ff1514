\echo Use "ALTER EXTENSION akin UPDATE" to load this file. \quit
