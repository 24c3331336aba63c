#pragma once

#include <string>
#include <string_view>
#include <vector>

// The kinds of value that a profile holds. Each function checks the value of the named option, and returns it
// as the libraries want it. No error quotes a value, as a secret is easily pasted into the wrong option.
namespace kafka_stream::kafka {

std::string clean_line(std::string_view name, std::string_view value);
std::string clean_password(std::string_view name, std::string_view value);
std::string clean_key_password(std::string_view name, std::string_view value);
std::string clean_certificates(std::string_view name, std::string_view value);
std::string clean_private_key(std::string_view name, std::string_view value);
std::string clean_url(std::string_view name, std::string_view value);
std::string clean_registry_url(std::string_view name, std::string_view value);
std::string clean_token(std::string_view name, std::string_view value);
std::string seconds_to_milliseconds(std::string_view name, std::string_view value);
std::string clean_extensions(std::string_view name, std::string_view value);
std::string clean_krb5_conf(std::string_view name, std::string_view value);
std::string decode_keytab(std::string_view name, std::string_view value);

// Keys and values in turn, from "key=value,key=value".
std::vector<std::string> split_extensions(std::string_view extensions);

}  // namespace kafka_stream::kafka
