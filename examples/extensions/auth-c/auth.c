// An authenticator for Weir that admits the users in its configuration. It is
// written against the bare ABI, with no SDK and no C library.
#include "json.h"
#include "memory.h"
#include "weir.h"

enum { MAX_USERS = 4096 };

static struct {
  Text name, password;
} users[MAX_USERS];
static size_t user_count;

static int answer(Text response) {
  weir_write(response.data, response.length);
  return 0;
}

static int fail(Text error) { return !answer(error); }

static int init(Text request) {
  Text config = json_text(json_get(request, TEXT("config")));
  for (Text key, section; json_next(&config, &key, &section);) {
    if (!same(key, TEXT("\"users\""))) {
      answer(TEXT("config: unknown key "));
      answer(key);
      return fail(TEXT("; the keys here are: users"));
    }
    for (Text name, password; json_next(&section, &name, &password); user_count++) {
      if (user_count == MAX_USERS) return fail(TEXT("config.users: more than 4096; raise MAX_USERS"));
      users[user_count].name = json_text(name);
      users[user_count].password = json_text(password);
      if (!users[user_count].password.length) {
        answer(TEXT("config.users."));
        answer(users[user_count].name);
        return fail(TEXT(": the password is empty, or is not one value"));
      }
    }
  }
  if (!user_count) return fail(TEXT("config.users: name at least one, as {NAME: PASSWORD}"));
  keep();
  return answer(TEXT("{\"hooks\": [\"AUTHENTICATE\"]}"));
}

static int authenticate(Text request) {
  Text client = json_get(request, TEXT("client"));
  Text method = json_get(request, TEXT("authMethod"));
  Text password = base64_decode(json_text(json_get(request, TEXT("password"))));
  Text name = json_text(json_get(client, TEXT("username")));
  for (size_t i = 0; i < user_count && !method.length; i++) {
    if (!same(users[i].name, name)) continue;
    if (!same(users[i].password, password)) {
      return answer(TEXT("{\"decision\": \"DENY\", \"reason\": \"wrong password\"}"));
    }
    return answer(TEXT("{\"decision\": \"ALLOW\"}"));
  }
  // Not one of ours: a later authenticator in the chain may know it.
  return answer(TEXT("{\"decision\": \"NEXT\"}"));
}

void weir_abi_1_json(void) {}

int handle(int op, size_t length) {
  release();
  Text request = {allocate(length), length};
  weir_read(request.data, length);
  switch (op) {
  case CALL_INIT:
    return init(request);
  case CALL_AUTHENTICATE:
    return authenticate(request);
  case CALL_CLOSE:
    return answer(TEXT("{}"));
  default:
    return fail(TEXT("this extension does not know the call"));
  }
}
