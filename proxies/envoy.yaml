# Envoy in front of an API on port 3000. It asks: sluice run --decide-for envoy --sluice.trusted-proxies=127.0.0.1
static_resources:
  listeners:
    - address:
        socket_address: {address: 0.0.0.0, port_value: 8000}
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: api
                # It adds the client's address to X-Forwarded-For.
                use_remote_address: true
                # Less than Sluice takes, so that no client can make the call fail.
                max_request_headers_kb: 16
                common_http_protocol_options:
                  headers_with_underscores_action: DROP_HEADER
                upgrade_configs: [{upgrade_type: websocket}]
                route_config:
                  virtual_hosts:
                    - name: api
                      domains: ["*"]
                      routes:
                        - match: {prefix: /}
                          # Envoy would cut every response off after 15 s.
                          route: {cluster: api, timeout: 0s}
                http_filters:
                  # A client's own X-Sluice headers must not pass for an anonymous caller, nor while Sluice is away.
                  - name: envoy.filters.http.lua
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
                      default_source_code:
                        inline_string: |
                          function envoy_on_request(request)
                            local forged = {}
                            for name in pairs(request:headers()) do
                              if name:match("^x%Wsluice%W") then table.insert(forged, name) end
                            end
                            for _, name in ipairs(forged) do request:headers():remove(name) end
                          end
                  - name: envoy.filters.http.ext_authz
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                      failure_mode_allow: true # While Sluice is away. To fail closed, set it to false.
                      status_on_error: {code: ServiceUnavailable}
                      # A limit may count by any header. By default Envoy would send only Authorization.
                      allowed_headers:
                        patterns: [{safe_regex: {regex: ".*"}}]
                      # With an x-envoy header, a client could set the call's timeout, and so make it fail.
                      disallowed_headers:
                        patterns:
                          [{exact: connection}, {exact: upgrade}, {exact: expect}, {exact: transfer-encoding}, {prefix: x-envoy-}]
                      # Or else a repeated header would be joined into one new value, with a fresh counter.
                      encode_raw_headers: true
                      http_service:
                        # The wait is longer than sluice.caller-timeout.
                        server_uri: {uri: "http://127.0.0.1:8080", cluster: sluice, timeout: 3s}
                        authorization_response:
                          allowed_upstream_headers:
                            patterns: [{prefix: x-sluice-}, {exact: x-request-id}]
                          allowed_client_headers_on_success:
                            patterns: [{prefix: ratelimit}, {prefix: x-ratelimit-}, {exact: x-request-id}]
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

  clusters:
    - name: sluice
      connect_timeout: 0.5s
      # A call over one of these caps would fail, and so pass unchecked.
      circuit_breakers:
        thresholds: [{max_connections: 10000, max_pending_requests: 10000, max_requests: 10000}]
      load_assignment:
        cluster_name: sluice
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 8080}}}
    - name: api
      load_assignment:
        cluster_name: api
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 3000}}}
