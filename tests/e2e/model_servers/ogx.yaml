version: 2
distro_name: batch-test
apis: [inference, files, batches, messages]
providers:
  inference:
    - {provider_id: chat, provider_type: "remote::llama-cpp-server", config: {base_url: "CHAT_URL"}}
    - {provider_id: embedder, provider_type: "remote::llama-cpp-server", config: {base_url: "EMBEDDER_URL"}}
  files:
    - provider_id: files
      provider_type: "inline::localfs"
      config: {storage_dir: DIRECTORY/files, metadata_store: {table_name: files, backend: sql_default}}
  batches:
    - {provider_id: batches, provider_type: "inline::reference", config: {sqlstore: {table_name: batches, backend: sql_default}}}
  messages:
    - {provider_id: messages, provider_type: "inline::builtin", config: {kvstore: {namespace: messages, backend: kv_default}}}
storage:
  backends:
    kv_default: {type: kv_sqlite, db_path: DIRECTORY/kv.db}
    sql_default: {type: sql_sqlite, db_path: DIRECTORY/sql.db}
server: {host: 127.0.0.1, port: PORT}
