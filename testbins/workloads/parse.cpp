// Five seconds in the standard library, where most frames are inlined.
#include <algorithm>
#include <ctime>
#include <map>
#include <regex>
#include <sstream>
#include <string>
#include <vector>
int main() {
    std::size_t total = 0;
    while (std::clock() < 5 * CLOCKS_PER_SEC) {
        std::ostringstream text;
        for (int i = 0; i < 300; i++) text << "key" << i * 7919 % 1000 << '=' << i << ' ';
        const std::string all = text.str();
        const std::regex pair("([a-z]+[0-9]+)=([0-9]+)");
        std::map<std::string, std::vector<int>> table;
        for (std::sregex_iterator m(all.begin(), all.end(), pair), end; m != end; ++m)
            table[(*m)[1]].push_back(std::stoi((*m)[2]));
        std::vector<std::string> keys;
        for (const auto &row : table) keys.push_back(row.first);
        std::stable_sort(keys.rbegin(), keys.rend());
        total += keys.size();
    }
    return total == 0;
}
