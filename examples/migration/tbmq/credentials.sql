-- Writes TBMQ's Basic credentials as CSV for `weir ctl credentials import`.
-- The rules of each become two attributes, which policies/rules.rego reads.
COPY (
  SELECT credential ->> 'userName' AS username,
         credential ->> 'clientId' AS client_id,
         credential ->> 'password' AS password_hash,
         json_build_object('type', lower(client_type), 'attributes', (
           -- A grant reads {{ as a brace.
           SELECT coalesce(json_object_agg(action, replace(rules, '{', '{{')), '{}')
           FROM (SELECT action, string_agg('(?:' || rule || ')', '|') AS rules
                 FROM (VALUES ('publish', 'pubAuthRulePatterns'), ('subscribe', 'subAuthRulePatterns')) AS kinds (action, list),
                      jsonb_array_elements_text(nullif(credential -> 'authRules' -> list, 'null')) AS rule
                 GROUP BY action) AS joined
         )) AS "grant"
  FROM mqtt_client_credentials, CAST(credentials_value AS jsonb) AS credential
  WHERE credentials_type = 'MQTT_BASIC' AND credential ->> 'password' <> ''
  ORDER BY name
) TO STDOUT WITH (FORMAT csv, HEADER);
